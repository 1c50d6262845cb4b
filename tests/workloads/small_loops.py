"""Prints the seconds for two PyOpenCL loops of 1,000 tiny commands: `a += 1`, and writes of 1 KiB.
Each is the median of five, after one that is not counted."""

import statistics
import timeit

import numpy
import pyopencl
from pyopencl import array

queue = pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()))
a = array.zeros(queue, 256, numpy.float32)
host = numpy.arange(256, dtype=numpy.float32)


def add():
    global a
    for _ in range(1000):
        a += 1
    queue.finish()


def write():
    for _ in range(1000):
        pyopencl.enqueue_copy(queue, a.data, host)
    queue.finish()


for loop, expected in ((add, 6000), (write, host)):
    print(statistics.median(timeit.repeat(loop, number=1, repeat=6)[1:]))
    assert (a.get() == expected).all()
