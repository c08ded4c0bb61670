"""Real Magick++ through real OpenCL, and each way in which it can quietly do something else."""

import random
import shutil
import subprocess

import pytest
from PIL import Image

import hard_images
from rig import BUILD, FIXTURES, TWO_DEVICES, missing, side_effect

WORKER = "libexec/clrig/clrig-worker-magick"


@pytest.fixture
def magick(rig):
    """Adds pocl with ImageMagick's kernel cache shared between the tests, as pocl's own is."""
    if not (BUILD / WORKER).exists():
        missing("the Magick++ worker; run ci/imagemagick and build again")
    rig.kernel_cache.mkdir(parents=True, exist_ok=True)
    return lambda *inject, **env: rig.add("driver", *inject, MAGICK_OPENCL_CACHE_DIR=rig.kernel_cache, **env)


def resize(rig, driver, **options):
    return rig.contention(driver, **{"workload": "magick-resize", "images": "60x40", **options})


def picture(path, mode="RGB", size=(70, 50)):
    path.parent.mkdir(exist_ok=True)
    drawn = "RGBA" if mode == "RGBA" else "RGB"
    noise = random.Random(path.name).randbytes(len(drawn) * size[0] * size[1])
    Image.frombytes(drawn, size, noise).convert(mode).save(path)
    return path


def failure_of(run, outcome):
    assert (run.trial["outcome"], run.trial["metrics"]) == (outcome, {})
    return run.trial["failure"]


def use_a_copy(rig):
    """From now on the rig runs an installed folder that has been moved. Returns the folder."""
    subprocess.run(
        ["cmake", "--install", BUILD, "--prefix", rig.folder / "made"], check=True, capture_output=True
    )
    moved = (rig.folder / "made").rename(rig.folder / "moved")
    rig.program = [moved / "bin/clrig"]
    return moved


def test_opencl_and_cpu_side_by_side(rig, magick):
    run = resize(rig, magick(), accelerate=["true", "false"], images="640x480", report=True)
    by_mode = {trial["axes"]["accelerate"]: trial for trial in run.trials}
    assert [by_mode[mode]["metrics"]["kernels_per_step"] for mode in (True, False)] == [2, 0]
    assert by_mode[True]["metrics"]["kernels"] >= 2 * 4
    assert by_mode[True]["metrics"]["device_buffers_mib"] > 640 * 480 * 4 / 2**20
    assert by_mode[True]["metrics"]["startup_build_s"] > 0
    for trial in run.trials:
        assert trial["metrics"]["image_rate"] == trial["metrics"]["throughput"] > 0
        assert trial["workload_library"].startswith("ImageMagick ")
        assert not trial["emulated"]
    assert "magick-resize" in (run.path / "report.html").read_text()


def test_spread_works_on_both_devices(rig, magick):
    trial = resize(rig, magick(**TWO_DEVICES), placement="spread", processes=2).trial
    assert {device["id"]: device["metrics"]["kernels_per_step"] for device in trial["devices"]} == {
        "cpu": 2,
        "cpu.1": 2,
    }


def test_a_folder_beside_its_plan(rig, magick):
    photos = rig.folder / "job/photos"
    photos.parent.mkdir()
    picture(photos / "a[0].JPG")
    picture(photos / "b.png", "RGBA", (50, 70))
    picture(photos / "c.png")
    (photos / "notes.txt").write_text("not an image")
    (photos / "._a.jpg").write_text("not an image")
    plan = photos.with_name("plan.toml")
    plan.write_text(
        '[[case]]\nscenario = "contention"\nworkload = "magick-resize"\nseconds = 0.05\n'
        'images = "photos"\naccelerate = true\nmax_images = 2\n'
    )
    trial = rig.run(plan, magick()).trial
    assert (trial["axes"]["images"], trial["metrics"]["kernels_per_step"]) == (str(photos), 2)
    assert any("1 of the folder's images were left out" in warning for warning in trial["warnings"])


@pytest.mark.parametrize(("name", "mode", "reason"), [("z.png", "P", "palette"), ("z.jpg", "CMYK", "CMYK")])
def test_one_image_that_goes_to_the_cpu_is_a_fallback(rig, magick, name, mode, reason):
    failure = failure_of(resize(rig, magick(), images=picture(rig.folder / name, mode), status=1), "fallback")
    assert f"resized {name} on the CPU" in failure["message"]
    assert reason in failure["message"]
    assert failure["phase"] == "warmup"


@pytest.mark.slow
def test_a_folder_as_people_have_them(rig, magick):
    on_cpu = hard_images.INDEXED | hard_images.CMYK
    reasons = hard_images.fill(rig.folder / "photos", hard_images.USABLE, on_cpu)
    run = resize(rig, magick(), images="photos", max_images=100, accelerate=["true", "false"])
    by_mode = {trial["axes"]["accelerate"]: trial for trial in run.trials}
    assert by_mode[True]["metrics"]["kernels_per_step"] == 2
    hard_images.check_listed(by_mode[False]["warnings"], reasons)
    hard_images.check_listed(by_mode[True]["warnings"], reasons | dict.fromkeys(on_cpu, "; convert "))

    for name in hard_images.USABLE:
        (rig.folder / "photos" / name).unlink()
    flags = ["--set=workload=magick-resize", "--set=images=photos"]
    assert "OpenCL for palette and greyscale images" in rig("run", "contention", *flags, status=2).stderr


@pytest.mark.parametrize("name", ["plain.png", "plain.jpg"])
@pytest.mark.slow
def test_the_mirror_image_of_a_picture_of_few_colours_stays_on_the_device(rig, magick, name):
    Image.new("RGB", (70, 50), "grey").save(rig.folder / name)
    assert resize(rig, magick(), images=name, decode="true").trial["metrics"]["kernels_per_step"] == 2


@pytest.mark.parametrize("name", [None, "a.png"])
@pytest.mark.slow
def test_decoding_in_the_step(rig, magick, name):
    images = picture(rig.folder / name, "RGBA") if name else "60x40"
    trial = resize(rig, magick(), images=images, decode="true").trial
    assert (trial["axes"]["decode"], trial["metrics"]["kernels_per_step"]) == (True, 2)


def test_a_palette_image_passes_where_the_cpu_was_asked_for(rig, magick):
    run = resize(rig, magick(), images=picture(rig.folder / "a.png", "P"), accelerate="false")
    assert run.trial["metrics"]["kernels"] == 0


def test_a_context_on_another_device_is_a_fallback(rig, magick):
    if "ImageMagick 7" in rig("list", "--json").stdout:
        pytest.skip("version 7 makes its context over all devices")
    # From source, since pocl crashes on a binary for a device that is not in the context.
    # ImageMagick asks for the size of that device's build log, and allocates it even if it was not told one.
    bad = magick("clCreateContext:divert", MAGICK_OCL_REC=1, **TWO_DEVICES, **side_effect("sizes-refusals"))
    run = resize(rig, bad, flags=["--device=cpu.1"], status=1)
    assert "on another device" in failure_of(run, "fallback")["message"]


@pytest.mark.parametrize(
    ("fault", "phase"),
    [
        ("clCreateContext:error=-5", "context"),
        ("clBuildProgram:error=-5", "build"),
        ("clEnqueueNDRangeKernel:error=-5:phase=measure:nth=2", "measure"),
        ("clReleaseContext:error=-5", "teardown"),
    ],
)
@pytest.mark.slow
def test_an_error_that_imagemagick_swallows(rig, magick, fault, phase):
    failure = failure_of(resize(rig, magick(fault), status=1), "api-error")
    assert (failure["phase"], failure["call"], failure["code"]) == (phase, fault.split(":")[0], -5)


@pytest.mark.slow
def test_the_ceiling_shows_the_refusal_that_imagemagick_hides(rig, magick):
    trial = rig.run(
        "ceiling", magick("clCreateContext:limit=3"), workload="magick-resize", images="60x40"
    ).trial
    assert trial["metrics"]["max_processes"] == 3
    assert (trial["observed"]["call"], trial["observed"]["code"]) == ("clCreateContext", -5)


def test_an_error_that_only_the_event_admits(rig, magick):
    run = resize(rig, magick(OPENCL_LAYERS=FIXTURES / "libfailing-events.so"), status=1)
    assert (
        failure_of(run, "api-error")["signature"]
        == "api-error:work:clEnqueueNDRangeKernel:CL_OUT_OF_RESOURCES"
    )


@pytest.mark.parametrize("action", ["skip", "corrupt"])
@pytest.mark.parametrize(
    ("when", "against"),
    [
        ("", "on the CPU"),
        (":phase=measure:nth=7", "the first time"),
        (":phase=measure:nth=8", "the first time"),
    ],
)
@pytest.mark.slow
def test_wrong_result(rig, magick, action, when, against):
    """Each of a step's two kernels in turn, with one image. The window is far longer than four steps."""
    bad = magick(f"clEnqueueNDRangeKernel:{action}{when}")
    run = resize(rig, bad, images=picture(rig.folder / "a.png"), seconds=30, status=1)
    assert against in failure_of(run, "wrong-result")["message"]


def test_a_crash_inside_imagemagick_names_its_call(rig, magick):
    run = resize(rig, magick("clBuildProgram:crash"), status=1)
    assert failure_of(run, "crash")["signature"] == "crash:build:clBuildProgram:SIGSEGV"


def test_a_hang_inside_imagemagick_names_its_call(rig, magick):
    run = resize(rig, magick("clCreateKernel:hang:phase=warmup"), flags=["--hang-after=1"], status=1)
    assert failure_of(run, "hang")["signature"] == "hang:work:clCreateKernel"


@pytest.mark.slow
def test_an_installed_folder_uses_neither_the_hosts_loader_nor_its_kernel_cache(rig, magick):
    folder = use_a_copy(rig)
    if "CMAKE_BUILD_TYPE:STRING=Release" in (BUILD / "CMakeCache.txt").read_text():
        assert sum(path.lstat().st_size for path in folder.rglob("*")) < 38 * 2**20
    # The host's loader, which is not the worker's.
    users = rig.folder / "users"
    users.mkdir()
    shutil.copy(FIXTURES / "libfailing-events.so", users / "libOpenCL.so")
    rig.env |= {"LD_LIBRARY_PATH": str(users), "MAGICK_OPENCL_CACHE_DIR": str(users)}
    assert resize(rig, rig.add("driver")).trial["metrics"]["kernels_per_step"] == 2
    assert [path.name for path in users.iterdir()] == ["libOpenCL.so"]


@pytest.mark.slow
def test_a_build_without_opencl_earns_only_the_cpus_figure(rig, magick):
    shutil.copy(FIXTURES / "magick-without-opencl", use_a_copy(rig) / WORKER)
    by_mode = {t["axes"]["accelerate"]: t for t in resize(rig, magick(), accelerate=["true", "false"]).trials}
    assert by_mode[False]["outcome"] == "pass"
    assert (by_mode[True]["outcome"], by_mode[True]["metrics"]) == ("unsupported", {})
    assert "built without OpenCL; run ci/imagemagick" in by_mode[True]["failure"]["message"]


@pytest.mark.parametrize(
    ("stand_in", "reason"), [(None, "built without Magick++"), ("/bin/false", "does not start")]
)
@pytest.mark.slow
def test_without_its_worker_it_is_unsupported(rig, stand_in, reason):
    worker = use_a_copy(rig) / WORKER
    worker.unlink(missing_ok=True)
    if stand_in:
        shutil.copy(stand_in, worker)
    message = failure_of(resize(rig, rig.add("driver"), status=3), "unsupported")["message"]
    assert reason in message
    assert "ci/imagemagick" in message


def test_a_file_that_cannot_be_decoded_says_nothing_about_the_driver(rig, magick):
    path = picture(rig.folder / "cut.png")
    path.write_bytes(path.read_bytes()[:200])
    run = resize(rig, magick(), images=path, status=3)
    assert f"cannot decode {path}" in failure_of(run, "unsupported")["message"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("images=nowhere", "nowhere: No such file"),
        ("images=empty", "holds no .jpg"),
        ("images=text", '"a.jpg": it is not a JPEG or PNG file'),
        ("images=0x10", "must be from 1 to"),
        ("images=", "takes WIDTHxHEIGHT"),
        ("accelerate=1", "takes true or false"),
    ],
)
def test_bad_input_stops_the_run_before_it_starts(rig, setting, message):
    (rig.folder / "empty").mkdir()
    (rig.folder / "text").mkdir()
    (rig.folder / "text/a.jpg").write_text("not an image")
    result = rig(
        "run", "contention", "--set=workload=magick-resize", f"--set={setting}", "--out=out", status=2
    )
    assert message in result.stderr
    assert not (rig.folder / "out").exists()
