"""clrig's own resize: its pixels against Pillow's and Magick++'s, and each way that a step can fail."""

import subprocess
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from PIL import Image

import hard_images
from rig import FIXTURES, missing, oclgrind

PHOTOGRAPH = Path(matplotlib.get_data_path()) / "sample_data/grace_hopper.jpg"
FORMS = ["fused", "separate"]


def resize(rig, driver, **options):
    return rig.contention(driver, **{"workload": "resize", "images": "60x40", **options})


def failure_of(run, outcome):
    assert (run.trial["outcome"], run.trial["metrics"]) == (outcome, {})
    return run.trial["failure"]


def noise(mode, width, height):
    levels = np.random.default_rng(width).integers(0, 256, (height, width, len(mode)), np.uint8)
    if mode.endswith("A"):
        levels[:, : width // 3, -1] = 0
    return Image.frombytes(mode, (width, height), levels.tobytes())


def save_all(folder, pictures):
    folder.mkdir()
    for number, picture in enumerate(pictures):
        picture.save(folder / f"{number:02}.png", compress_level=1)
    return folder


def resize_once(rig, images, passes="fused", side=400, **env):
    """The result and the reference of each image."""
    out = rig.folder / "pixels"
    out.mkdir()
    env = rig.env | {"POCL_CACHE_DIR": str(rig.kernel_cache), **env}
    subprocess.run([FIXTURES / "resize-once", images, str(side), passes, out], env=env, check=True)
    return [
        tuple(
            np.fromfile(out / f"{number}.{kind}", dtype).reshape(side, side, -1)
            for kind, dtype in [("result", np.uint8), ("reference", np.float64)]
        )
        for number in range(len(list(out.glob("*.result"))))
    ]


def by_pillow(path, side=400):
    """Pillow's decoders, and its Lanczos filter on floats, which neither rounds nor clamps between passes."""
    picture = Image.open(path)
    if picture.mode in ("P", "1"):
        picture = picture.convert(
            "L" if picture.mode == "1" else "RGBA" if "transparency" in picture.info else "RGB"
        )
    levels = np.atleast_3d(np.asarray(picture)).astype(np.float32)
    if picture.mode.startswith("I"):
        levels = np.round(levels / 257)
    if has_alpha := picture.mode.endswith("A"):
        levels[..., :-1] *= levels[..., -1:]
    planes = [
        Image.fromarray(plane).resize((side, side), Image.LANCZOS) for plane in levels.transpose(2, 0, 1)
    ]
    resized = np.dstack(planes)
    if has_alpha:
        resized[..., :-1] /= np.maximum(resized[..., -1:], 1e-9)
    return resized.clip(0, 255)


def check_against_pillow(folder, outputs, side=400):
    for path, (result, reference) in zip(sorted(folder.iterdir()), outputs, strict=True):
        wanted = by_pillow(path, side)
        assert result.shape == wanted.shape, path
        clear = np.zeros(result.shape, bool)
        if result.shape[2] % 2 == 0:
            clear[..., :-1] = result[..., -1:] == 0
        assert not result[clear].any(), path
        assert abs(reference - wanted)[~clear].max() < 0.02, path
        assert abs(result - wanted)[~clear].max() < 0.52, path


@pytest.mark.parametrize("passes", FORMS)
@pytest.mark.slow
def test_every_kind_of_image_matches_pillow(rig, passes):
    sizes = [(1, 1), (1, 37), (613, 1), (400, 400), (1023, 517), (16000, 9), (5, 16000)]
    palette = noise("RGB", 90, 70).convert("P")
    see_through = palette.copy()
    see_through.info["transparency"] = palette.getpixel((0, 0))
    deep = Image.fromarray(np.random.default_rng(1).integers(0, 2**16, (50, 70), np.uint16))
    folder = save_all(
        rig.folder / "images",
        [noise("RGB", *size) for size in sizes]
        + [noise(mode, *size) for mode in ("L", "LA", "RGBA") for size in [(33, 47), (901, 655), (16000, 3)]]
        + [palette, see_through, deep, noise("L", 77, 31).convert("1")],
    )
    (folder / "photograph.jpg").write_bytes(PHOTOGRAPH.read_bytes())
    Image.open(PHOTOGRAPH).convert("L").save(folder / "progressive.jpg", progressive=True)
    check_against_pillow(folder, resize_once(rig, folder, passes))


@pytest.mark.parametrize("passes", FORMS)
@pytest.mark.slow
def test_oclgrind_finds_no_fault_in_the_kernels(rig, passes):
    shapes = [("L", 33, 5), ("LA", 3, 19), ("RGB", 171, 14), ("RGBA", 32, 9), ("RGB", 1, 1)]
    folder = save_all(rig.folder / "images", [noise(*shape) for shape in shapes])
    log = rig.folder / "oclgrind.log"
    env = {
        f"OCLGRIND_{check}": "1" for check in ("CHECK_API", "DATA_RACES", "UNIFORM_WRITES", "UNINITIALIZED")
    }
    # The optimiser makes shuffles, which crash the last of those checks.
    env |= {"OCLGRIND_BUILD_OPTIONS": "-cl-opt-disable", "OCLGRIND_LOG": str(log)}
    outputs = resize_once(rig, folder, passes, 11, OCL_ICD_VENDORS=str(oclgrind()), **env)
    assert log.read_text() == ""
    check_against_pillow(folder, outputs, 11)


def chequers(folder):
    rows, columns = np.indices((900, 1200))
    Image.fromarray((rows // 50 + columns // 70) % 2 == 0).convert("RGB").save(folder / "chequers.png")
    return folder / "chequers.png"


@pytest.mark.parametrize(
    ("images", "most", "mean"),
    [(PHOTOGRAPH, 12, 0.3), ("3000x2000", 1, 0.3), (chequers, 16, 0.3)],
    ids=["photograph", "generated", "chequers"],
)
def test_distance_from_magick(rig, images, most, mean):
    """With pytest's -s it prints the figures that docs/workloads.md gives."""
    if not (FIXTURES / "magick-once").exists():
        missing("Magick++; run ci/imagemagick and build again")
    images = images(rig.folder) if callable(images) else images
    written = subprocess.check_output([FIXTURES / "magick-once", images], env=rig.env)
    theirs = np.frombuffer(written, np.uint16).reshape(400, 400, 4)[..., :3] / 257
    distance = abs(resize_once(rig, images)[0][0] - theirs)
    over = (distance > 1).mean()
    print(f"{images}: max {distance.max():.2f}, mean {distance.mean():.3f}, over one level {over:.2%}")
    assert distance.max() < most
    assert distance.mean() < mean


@pytest.mark.slow
def test_the_default_images_and_their_figures(rig):
    trial = rig.contention(rig.add("a"), workload="resize", seconds=0.2).trial
    metrics = trial["metrics"]
    assert (trial["axes"]["images"], trial["axes"]["decode"]) == ("3000x2000", False)
    assert metrics["image_rate"] == metrics["throughput"] > 0
    assert metrics["kernels_per_step"] == 1
    assert 0.49 < metrics["max_error"] < 0.51
    assert metrics["device_buffers_mib"] > 3 * 3000 * 2000 * 3 / 2**20


def test_only_finished_images_count_and_their_latency_spans_the_pipeline(rig):
    """Each download is enqueued 20 ms late, and an image is checked after two more have been."""
    slow = rig.add("slow", "clEnqueueReadBuffer:slow=20ms")
    metrics = resize(rig, slow, seconds=0.4).trial["metrics"]
    assert metrics["throughput"] <= 50
    assert metrics["image_latency_ms"] >= 3 * 20 * 0.99


@pytest.mark.slow
def test_a_mixed_folder_with_and_without_decoding(rig):
    folder = save_all(rig.folder / "images", [noise("RGBA", 90, 31), noise("L", 33, 470), noise("RGB", 9, 9)])
    run = resize(rig, rig.add("a"), images=folder, max_images=2, decode=["false", "true"], in_flight=[1, 4])
    assert [trial["outcome"] for trial in run.trials] == ["pass"] * 4
    assert all("1 of the folder's images were left out" in trial["warnings"][0] for trial in run.trials)


def test_a_folder_as_people_have_them(rig):
    usable = hard_images.USABLE | hard_images.INDEXED
    reasons = hard_images.fill(rig.folder / "photos", usable, hard_images.CMYK) | {"print.jpg": "CMYK"}
    (rig.folder / "photos/z.png").write_bytes(hard_images.PNG)
    run = resize(rig, rig.add("a"), images="photos", max_images=len(usable))
    # So each of the others was used, and what was left out took no place.
    assert "1 of the folder's images were left out" in run.trial["warnings"][0]
    hard_images.check_listed(run.trial["warnings"], reasons)
    assert 'left out "cut.jpg": Premature end' in run.stdout


def test_a_folder_with_nothing_usable_is_a_usage_error(rig):
    reasons = hard_images.fill(rig.folder / "photos", hard_images.CMYK) | {"print.jpg": "CMYK"}
    flags = ["run", "contention", "--set=workload=resize", "--out=out"]
    message = rig(*flags, "--set=images=photos", status=2).stderr
    assert "photos holds no .jpg, .jpeg or .png file that can be used" in message
    hard_images.check_listed(message.splitlines(), reasons)
    for number in range(500):
        (rig.folder / f"photos/{number}.tif").touch()
    assert "and 492 more: it is not named" in rig(*flags, "--set=images=photos", status=2).stderr
    (rig.folder / "photos").rename(rig.folder / "\udce9")
    assert "is not UTF-8; rename it" in rig(*flags, "--set=images=\udce9", status=2).stderr
    assert not (rig.folder / "out").exists()


def test_generated_images_can_be_decoded(rig):
    assert resize(rig, rig.add("a"), decode="true").trial["outcome"] == "pass"


@pytest.mark.parametrize(
    ("passes", "fault"),
    [
        ("fused", "clEnqueueWriteBuffer:skip:phase=measure:nth=9"),
        ("fused", "clEnqueueNDRangeKernel:skip:phase=measure:nth=9"),
        ("separate", "clEnqueueNDRangeKernel:skip:phase=measure:nth=9"),
        ("separate", "clEnqueueNDRangeKernel:skip:phase=measure:nth=10"),
        ("fused", "clEnqueueReadBuffer:skip:phase=measure:nth=9"),
    ],
)
@pytest.mark.slow
def test_one_command_that_never_ran_is_caught_even_if_all_images_are_alike(rig, passes, fault):
    folder = save_all(rig.folder / "images", [Image.new("RGB", (60, 40))])
    run = resize(rig, rig.add("bad", fault), images=folder, passes=passes, seconds=30, status=1)
    assert "lacks the marker" in failure_of(run, "wrong-result")["message"]


@pytest.mark.parametrize(
    ("passes", "fault", "against"),
    [
        ("fused", "clEnqueueNDRangeKernel:corrupt", "in the reference"),
        ("fused", "clEnqueueNDRangeKernel:corrupt:phase=measure:nth=9", "the first time"),
        ("separate", "clEnqueueNDRangeKernel:corrupt:phase=measure:nth=9", "the first time"),
        ("fused", "clEnqueueReadBuffer:corrupt:phase=measure:nth=9", "the first time"),
    ],
)
def test_one_wrong_bit_is_caught(rig, passes, fault, against):
    run = resize(rig, rig.add("bad", fault), passes=passes, seconds=30, status=1)
    assert against in failure_of(run, "wrong-result")["message"]


def test_the_warm_up_ends_with_every_image_tried_and_none_in_flight(rig):
    folder = save_all(rig.folder / "images", [noise("RGB", 20 + number, 9) for number in range(8)])
    bad = rig.add("bad", "clEnqueueReadBuffer:skip:nth=8")
    failure = failure_of(resize(rig, bad, images=folder, status=1), "wrong-result")
    assert (failure["phase"], "07.png" in failure["message"]) == ("warmup", True)


def test_an_error_that_only_the_event_admits(rig):
    run = resize(rig, rig.add("bad", OPENCL_LAYERS=FIXTURES / "libfailing-events.so"), status=1)
    assert failure_of(run, "api-error")["call"] == "clEnqueueWriteBuffer"


@pytest.mark.parametrize(
    ("name", "mode", "size", "keep", "cause"),
    [
        ("cut.png", "RGB", (70, 50), 200, "ends too soon"),
        ("head.png", "RGB", (70, 50), 20, "ends too soon"),
        ("cut.jpg", "RGB", (70, 50), 1000, "Premature end"),
        ("print.jpg", "CMYK", (70, 50), None, "CMYK"),
    ],
)
@pytest.mark.slow
def test_a_file_that_cannot_be_used_says_nothing_about_the_driver(rig, name, mode, size, keep, cause):
    path = rig.folder / name
    noise(mode, *size).save(path)
    path.write_bytes(path.read_bytes()[:keep])
    run = resize(rig, rig.add("a"), images=path, decode=["false", "true"], status=3)
    assert [trial["outcome"] for trial in run.trials] == ["unsupported"] * 2
    for trial in run.trials:
        assert str(path) in trial["failure"]["message"]
        assert cause in trial["failure"]["message"]


def test_images_beyond_the_devices_memory_are_unsupported(rig):
    run = resize(rig, rig.add("small", POCL_MEMORY_LIMIT=1), images="4000x3000", in_flight=16, status=3)
    assert 'lower "max_images" or "in_flight"' in failure_of(run, "unsupported")["message"]


@pytest.mark.parametrize(
    ("scenario", "axes"),
    [
        ("ceiling", {"limit": 2}),
        ("kill-restart", {"at": "transfer", "images": "1500x1000"}),
        ("mpi", {"mpi": "mpich", "order": "mpi-first"}),
    ],
)
@pytest.mark.slow
def test_under_other_scenarios(rig, scenario, axes):
    run = rig.run(scenario, rig.add("a"), **{"workload": "resize", "images": "60x40", **axes})
    assert run.trial["outcome"] == "pass"
