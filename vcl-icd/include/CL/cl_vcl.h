/* VCL's extensions to OpenCL, for C and C++. A platform that has one names it in
 * CL_PLATFORM_EXTENSIONS; its functions come from clGetExtensionFunctionAddressForPlatform. */
#ifndef CL_VCL_H
#define CL_VCL_H

#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- cl_vcl_node_info: where a device is ---------------------------------------------------- */

#define cl_vcl_node_info 1

/* Names for clGetDeviceInfo. */
#define CL_DEVICE_NODE_NAME_VCL 0x56430001    /* char[]: "host:port", as configured */
#define CL_DEVICE_NODE_INDEX_VCL 0x56430002   /* cl_uint: the node's place in the node list */
#define CL_DEVICE_NODE_LOAD_VCL 0x56430003    /* cl_node_load_vcl; asks the node */
#define CL_DEVICE_NODE_TRAFFIC_VCL 0x56430004 /* cl_node_traffic_vcl; asks nobody */

typedef struct cl_node_load_vcl {
  cl_uint clients;   /* programs that have a context on the node, this one included */
  cl_float cpu_load; /* the node's load average over a minute, divided by its processors */
} cl_node_load_vcl;

/* What has passed between this process and the node since the process started. */
typedef struct cl_node_traffic_vcl {
  cl_ulong round_trips; /* times that a call had to wait for the node */
  cl_ulong bytes_sent;
  cl_ulong bytes_received;
} cl_node_traffic_vcl;

/* ---- cl_vcl_arg_access: what a launch touches ----------------------------------------------- */

#define cl_vcl_arg_access 1

typedef cl_bitfield cl_access_vcl;
#define CL_ACCESS_READ_VCL (1 << 0)
/* The kernel may write in the range. Bytes that it leaves alone keep their values. */
#define CL_ACCESS_WRITE_VCL (1 << 1)
/* With CL_ACCESS_WRITE_VCL: the range's old bytes do not matter, so they are not fetched. */
#define CL_ACCESS_DISCARD_VCL (1 << 2)

typedef struct cl_access_range_vcl {
  cl_access_vcl access;
  size_t offset; /* in bytes, from the start of the argument's buffer or sub-buffer */
  size_t size;
} cl_access_range_vcl;

/* Promises that launches of `kernel` touch only `ranges` of the buffer that is now its argument
 * `arg_index`. Only those bytes are moved, and launches whose ranges do not conflict may run on
 * different devices at once. The promise ends when the argument is next set, or with `num_ranges`
 * 0. A kernel that breaks it gets undefined values.
 *
 * Errors: CL_INVALID_KERNEL, CL_INVALID_ARG_INDEX, CL_INVALID_MEM_OBJECT (the argument is not set
 * to a buffer), CL_INVALID_VALUE (a range is outside the buffer, or its access is none of READ,
 * WRITE, READ|WRITE and WRITE|DISCARD). */
typedef cl_int(CL_API_CALL* clSetKernelArgAccessVCL_fn)(cl_kernel kernel, cl_uint arg_index,
                                                        cl_uint num_ranges,
                                                        const cl_access_range_vcl* ranges);

#ifdef __cplusplus
}
#endif

#endif
