"""A trial records which images it read, and a run is not resumed on others."""

import shutil

import pytest
from PIL import Image

from rig import worker


@pytest.mark.parametrize(("workload", "axes"), [("resize", {}), ("magick-resize", {"accelerate": "false"})])
def test_the_digest_follows_the_contents_of_the_images_used(rig, workload, axes):
    if workload == "magick-resize":
        worker("magick")
    photos = rig.folder / "photos"
    photos.mkdir()
    for name, colour in (("a", "red"), ("b", "blue"), ("unused", "green")):
        Image.effect_mandelbrot((60, 40), (-2, -1, 1, 1), 9).convert("RGB").rotate(9, fillcolor=colour).save(
            photos / f"{name}.png"
        )
    moved = shutil.copytree(photos, rig.folder / "moved")
    (moved / "a.png").rename(moved / "c.png")
    (moved / "unused.png").write_text("no image")
    other = shutil.copytree(photos, rig.folder / "other")
    (other / "unused.png").replace(other / "b.png")

    folders = [photos, moved, other, "60x40"]
    run = rig.contention(rig.add("a"), workload=workload, images=folders, max_images=2, seconds=0.01, **axes)
    by_folder = {trial["axes"]["images"]: trial["images_digest"] for trial in run.trials}
    first, same, changed, generated = (by_folder[str(folder)] for folder in folders)
    assert first == same != changed
    assert (len(first), len(changed), generated) == (16, 16, None)

    resume = ["run", "--resume", "--no-report", f"--out={run.path}"]
    (photos / "unused.png").unlink()
    rig(*resume)
    shutil.copy(other / "b.png", photos)
    assert f"the images in {photos} have changed" in rig(*resume, status=2).stderr
