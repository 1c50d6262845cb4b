"""An ordinary PyOpenCL array program, run on every device and checked against NumPy."""
import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array

(platform,) = cl.get_platforms()
context = cl.Context(platform.get_devices())
values = np.random.default_rng(1).integers(0, 100, 100_000, dtype=np.int32)

total = None
for device in context.devices:
    queue = cl.CommandQueue(context, device)
    term = cl_array.to_device(queue, values)
    total = term if total is None else total.with_queue(queue) + term
    total.finish()

expected = values * len(context.devices)
assert (total.get() == expected).all()
assert cl_array.sum(total).get() == expected.sum()
print(f"right on {len(context.devices)} devices of {platform.name}")
