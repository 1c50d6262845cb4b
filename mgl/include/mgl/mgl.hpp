// MGL runs tasks on every device of a machine or a cluster, and gives the result of running them
// one after another. This header brings all of it.
//
//   std::vector<float> xs(n, 1), ys(n, 2);
//   MGL::Array x(xs), y(ys);
//   MGL::Run(MGL::Kernel(source, "saxpy"), n, 3.0f, in(x), inout(y));
//   y.Sync();  // ys holds the result
#pragma once

#include <mgl/argument.hpp>
#include <mgl/array.hpp>
#include <mgl/buffer.hpp>
#include <mgl/context.hpp>
#include <mgl/device.hpp>
#include <mgl/error.hpp>
#include <mgl/handlers.hpp>
#include <mgl/kernel.hpp>
#include <mgl/library.hpp>
#include <mgl/map_reduce.hpp>
#include <mgl/profile.hpp>
#include <mgl/reduction.hpp>
#include <mgl/repetition.hpp>
#include <mgl/run.hpp>
#include <mgl/scatter_handler.hpp>
#include <mgl/scatter_task.hpp>
#include <mgl/scheduling.hpp>
#include <mgl/sweep.hpp>
#include <mgl/task.hpp>
#include <mgl/task_bag.hpp>
#include <mgl/views.hpp>
