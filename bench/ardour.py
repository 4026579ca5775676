#!/usr/bin/env python3
"""Bounce each source of a stereo file in Ardour 7, with no screen, for `score.py`.

The project has a mono track for each microphone, panned hard into one bus with the built VST3 on
it. Each bounce is compared with `unbraid separate --live`, and must be sample-aligned with it.
"""

import argparse
import os
import subprocess
import tempfile
import xml.etree.ElementTree as xml
from pathlib import Path

import numpy as np
import soundfile as sf
from scipy.signal import correlate

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", "target")).resolve()
LIBRARIES = "/usr/lib/ardour7"
# With its varispeed resampler, some exports are 16 samples early, also with no plugin.
CONFIG = '<Ardour><Config><Option name="port-resampler-quality" value="0"/></Config></Ardour>'
# Ardour counts time in these.
TICKS_PER_SECOND = 282240000


def ardour(home: Path, *command: object) -> None:
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "LD_LIBRARY_PATH": LIBRARIES}
    words = list(map(str, command))
    # About one export in seven crashes in Ardour 7.3, also of a project with no plugin.
    for _ in range(4):
        done = subprocess.run(words, env=environment, capture_output=True, text=True)
        if done.returncode == 0:
            return
    raise SystemExit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


def add_clips(project: Path, mix: np.ndarray, rate: int) -> None:
    """Puts each channel on its track. Without a screen, Ardour's Lua cannot import audio."""
    tree = xml.parse(project / "project.ardour")
    audio = next(project.glob("interchange/*/audiofiles"))
    length = f"a{len(mix) * TICKS_PER_SECOND // rate}"
    for mic, playlist in enumerate(tree.iterfind("Playlists/Playlist")):
        name, source = f"mic{mic + 1}.wav", str(900000 + mic)
        sf.write(audio / name, mix[:, mic], rate, "FLOAT")
        described = {"name": name, "type": "audio", "id": source, "flags": "", "channel": "0"}
        xml.SubElement(next(tree.iterfind("Sources")), "Source", described)
        clip = {"name": name, "type": "audio", "id": str(910000 + mic), "channels": "1"}
        clip |= {"source-0": source, "master-source-0": source, "start": "a0"}
        clip |= {"length": f"{length}@a0", "fade-in-active": "0", "fade-out-active": "0"}
        xml.SubElement(playlist, "Region", clip)
    span = {"id": "920000", "name": "session", "start": "a0", "end": length}
    xml.SubElement(next(tree.iterfind("Locations")), "Location", span, flags="IsSessionRange")
    tree.write(project / "project.ardour")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mix", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    mix, rate = sf.read(args.mix, dtype="float32")
    if rate < 22050:
        parser.error(f"Ardour cannot export at {rate} Hz")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / ".vst3").mkdir()
        (home / ".vst3/Unbraid.vst3").symlink_to(TARGET / "bundled/Unbraid.vst3")
        (home / ".config/ardour7").mkdir(parents=True)
        (home / ".config/ardour7/config").write_text(CONFIG)
        ardour(home, f"{LIBRARIES}/ardour-vst3-scanner", home / ".vst3/Unbraid.vst3")
        live = ["--live", "--quiet", "--out", folder]
        subprocess.run([TARGET / "release/unbraid", "separate", args.mix, *live], check=True)
        for source in (1, 2):
            project, name = home / f"source{source}", f"{args.mix.stem}.source{source}.wav"
            ardour(home, "ardour7-lua", Path(__file__).with_suffix(".lua"), project, rate, source)
            add_clips(project, mix, rate)
            options = ["-b", "float", "-s", rate, "-o", args.out.resolve() / name]
            ardour(home, "ardour7-export", *options, project, "project")
            bounce, expected = sf.read(args.out / name)[0], sf.read(home / name)[0]
            lag = correlate(bounce.sum(1), expected.sum(1)).argmax() - (len(expected) - 1)
            if lag or bounce.shape != expected.shape:
                raise SystemExit(f"{name} is {lag} samples late, and {len(bounce)} long")
            error = ((bounce - expected) ** 2).sum() / (expected**2).sum()
            print(f"{name}: aligned, {10 * np.log10(error + 1e-30):.0f} dB from the command's")


if __name__ == "__main__":
    main()
