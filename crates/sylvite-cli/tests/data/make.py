"""Writes the files in this directory with NumPy, Pillow and tifffile, so that the tests read other programs' work.

Every image and array is 3 wide and 2 high, and holds 10x + 100y + c at channel c, unless its name says otherwise.
"""

import os

import numpy as np
import tifffile
from PIL import Image

os.chdir(os.path.dirname(os.path.abspath(__file__)))
y, x, c = np.indices((2, 3, 4))
rgba = (10 * x + 100 * y + c).astype(np.uint8)
rgb, grey = rgba[..., :3], rgba[..., 0]

np.save("fortran-big-endian.npy", np.asfortranarray(np.moveaxis(rgb, 2, 0).astype(">i4")))
np.save("half.npy", grey.astype(np.float16))
np.save("complex.npy", grey.astype(np.complex64))
np.save("structured.npy", np.zeros(2, [("a", "u1"), ("b", "f4")]))

Image.fromarray(rgb).quantize(6).save("palette.png")
Image.fromarray(rgb).quantize(6).save("palette.tif")
Image.fromarray(grey.astype(np.uint16)).save("grey16.png")
Image.fromarray(grey > 10).save("over-10.tif", compression="group4")
Image.fromarray(rgb).save("lzw.tif", compression="tiff_lzw")
Image.fromarray(rgb).convert("CMYK").save("cmyk.tif")
tifffile.imwrite("grey-float.tif", grey.astype(np.float32), byteorder=">", metadata=None)
tifffile.imwrite(
    "planar16.tif",
    np.moveaxis(rgba, 2, 0).astype(np.uint16),
    photometric="rgb",
    planarconfig="separate",
    bigtiff=True,
    compression="zlib",
    metadata=None,
)

# Stored lying on its side, with an orientation that stands it up.
exif = Image.Exif()
exif[0x0112] = 6
for name in ["turned.png", "turned.tif"]:
    Image.fromarray(np.rot90(rgb)).save(name, exif=exif)
Image.fromarray(np.rot90(grey)).save("turned.jpg", exif=exif, quality=100, progressive=True)
