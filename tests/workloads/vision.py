"""OpenCV's OpenCL path on 1080p frames: each goes up, is filtered, and comes back as edges."""

import hashlib
import os

import cv2
import numpy

os.environ["OPENCV_OPENCL_DEVICE"] = ":ALL:0"
assert cv2.ocl.useOpenCL()
scene = numpy.random.default_rng(1).integers(0, 256, (135, 240, 3), dtype=numpy.uint8)
scene = scene.repeat(8, axis=0).repeat(8, axis=1)
digest = hashlib.sha256()
for frame in range(20):
    gray = cv2.cvtColor(cv2.UMat(numpy.roll(scene, frame, axis=1)), cv2.COLOR_BGR2GRAY)
    smooth = cv2.bilateralFilter(cv2.GaussianBlur(gray, (7, 7), 1.5), 5, 40, 3)
    digest.update(cv2.convertScaleAbs(cv2.Sobel(smooth, cv2.CV_16S, 1, 1)).get())
print(digest.hexdigest())
