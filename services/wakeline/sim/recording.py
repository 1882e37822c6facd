"""Animate a world's saved poses."""

import io

import mujoco
import numpy as np
from PIL import Image

from wakeline.robotics.camera import Camera
from wakeline.robotics.rendering import Renderer
from wakeline.sim.world import World

# Drawn at twice the size that is shown, which smooths the edges.
_CAMERA = Camera.looking_at((0.31, 0, 0.29), from_m=(1.62, -1.25, 1.05), fov_y_deg=31, width=640, height=480)
_FRAMES = 36
_FRAME_MS = 100
_FIRST_FRAME_MS = 500
_LAST_FRAME_MS = 1500


def animate(world: World) -> bytes:
    """A looping GIF, from the world's start to its present state."""
    data = world.look()
    poses = [*map(np.frombuffer, world.snapshot.poses), data.qpos.copy()]
    renderer = Renderer(world.model, _CAMERA)
    pictures = []
    for index in np.linspace(0, len(poses) - 1, min(_FRAMES, len(poses))).round().astype(int):
        data.qpos[:] = poses[index]
        mujoco.mj_kinematics(world.model, data)
        pictures.append(Image.fromarray(renderer.frame(data).rgb).reduce(2))

    # One palette for all frames keeps still areas from flickering, and out of the file.
    samples = np.vstack([np.asarray(pictures[index]) for index in (0, len(pictures) // 2, -1)])
    palette = Image.fromarray(samples).quantize(255, Image.Quantize.MEDIANCUT)
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    durations_ms = [_FIRST_FRAME_MS, *[_FRAME_MS] * (len(rest) - 1), _LAST_FRAME_MS]
    buffer = io.BytesIO()
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=durations_ms, loop=0, optimize=False)
    return buffer.getvalue()
