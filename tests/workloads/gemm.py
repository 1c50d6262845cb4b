"""CLBlast's SGEMM on matrices of 512 by 512 that stay on the device, with a wait after each."""

import ctypes
from ctypes import byref, c_float, c_size_t, c_void_p

import numpy
import pyopencl
from pyopencl import array

SIDE, PRODUCTS = 512, 40
ROW_MAJOR, PLAIN = 101, 111

sgemm = ctypes.CDLL("libclblast.so.1").CLBlastSgemm
queue = pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()))
factors = numpy.random.default_rng(1).integers(0, 4, (2, SIDE, SIDE)).astype(numpy.float32)
a, b = (array.to_device(queue, factor) for factor in factors)
c = array.zeros_like(a)


def matrix(values):
    return c_void_p(values.data.int_ptr), c_size_t(0), c_size_t(SIDE)


for _ in range(PRODUCTS):
    assert sgemm(ROW_MAJOR, PLAIN, PLAIN, *[c_size_t(SIDE)] * 3, c_float(1), *matrix(a), *matrix(b),
                 c_float(1), *matrix(c), byref(c_void_p(queue.int_ptr)), None) == 0
    queue.finish()
product = c.get()
assert (product[0] == PRODUCTS * (factors[0][0] @ factors[1])).all()
print(product.sum(dtype=numpy.float64))
