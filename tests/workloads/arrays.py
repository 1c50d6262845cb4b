"""PyOpenCL arithmetic on an array of SIZE words for STEPS steps, with a sum after every 100th."""

import hashlib
import sys

import numpy
import pyopencl
from pyopencl import array

size, steps = map(int, sys.argv[1:])
queue = pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()))
a = array.to_device(queue, numpy.arange(size, dtype=numpy.uint32))
for step in range(steps):
    a = a * numpy.uint32(3) + numpy.uint32(step)
    if step % 100 == 0:
        print(array.sum(a).get())
print(hashlib.sha256(a.get()).hexdigest())
