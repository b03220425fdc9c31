"""The paper's three first stages. Each turns a stream of frames into 21x21 maps."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from khepera_devrl.arrays import Bools, Packed
from khepera_devrl.vision import retina
from khepera_devrl.vision.frames import SIZE

Stream = Callable[[Packed, Bools], Tensor]
"""Takes the frames since its last call and whose episode they begin. Its result is reused."""


class Encoder(nn.Module):
    """Calling it on what its stream gave yields maps as [camera, row, column, map]."""

    maps: int

    def stream(self, cameras: int) -> Stream:
        raise NotImplementedError


class Retinal(Encoder):
    maps = retina.MAPS

    def stream(self, cameras: int) -> Stream:
        eye = retina.Retina(cameras)
        return lambda frames, starts: torch.from_numpy(eye.see(frames, starts))

    def forward(self, seen: Tensor) -> Tensor:
        return seen


class Temporal(Encoder):
    """Like the retina, linear and over the last 8 frames, but learned."""

    maps, window, has_bias = retina.MAPS, retina.LAGS, False

    def __init__(self) -> None:
        super().__init__()
        self.filters = nn.Conv2d(
            3 * self.window,
            self.maps,
            retina.KERNEL,
            retina.STRIDE,
            retina.PADDING,
            bias=self.has_bias,
        )

    def stream(self, cameras: int) -> Stream:
        recent = np.zeros((cameras, self.window, SIZE, SIZE), np.uint32)

        def see(frames: Packed, starts: Bools) -> Tensor:
            recent[starts] = frames[starts, :1]
            recent[:] = np.concatenate([recent, frames], axis=1)[:, -self.window :]
            return torch.from_numpy(recent.view(np.uint8).reshape(*recent.shape, 4))

        return see

    def forward(self, seen: Tensor) -> Tensor:
        # Frames are stored by column: turning the small filters and maps is the cheaper way.
        planes = seen[..., :3].permute(0, 1, 4, 2, 3).flatten(1, 2).float().sub_(127.5)
        weight = self.filters.weight.transpose(2, 3) / 127.5
        maps = functional.conv2d(planes, weight, self.filters.bias, retina.STRIDE, retina.PADDING)
        return maps.permute(0, 3, 2, 1)


class Base(Temporal):
    """An ordinary convolution on the newest frame."""

    maps, window, has_bias = 16, 1, True

    def forward(self, seen: Tensor) -> Tensor:
        return functional.elu(super().forward(seen))


ENCODERS: dict[str, type[Encoder]] = {"retinal": Retinal, "temporal": Temporal, "base": Base}
