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
/* char[]: a line for each node that this one could not reach, so that their data passes through the
 * client: its name, a space and the cause. It asks nobody. */
#define CL_DEVICE_NODE_RELAYED_VCL 0x56430006
/* cl_ulong: the least nanoseconds that a message has lately taken to the node and back, without the
 * time that commands ran or waited there. It asks nobody. */
#define CL_DEVICE_NODE_ROUND_TRIP_VCL 0x56430007

typedef struct cl_node_load_vcl {
  cl_uint clients;   /* programs that have a context on the node, this one included */
  cl_float cpu_load; /* the node's load average over a minute, divided by its processors */
} cl_node_load_vcl;

/* What has passed between this process and the node since the process started. */
typedef struct cl_node_traffic_vcl {
  cl_ulong round_trips; /* times that a call, a poll or a callback waited for the node */
  cl_ulong bytes_sent;
  cl_ulong bytes_received;
} cl_node_traffic_vcl;

/* ---- cl_vcl_node_state: nodes that change while a program runs ------------------------------- */

#define cl_vcl_node_state 1

/* A name for clGetDeviceInfo: cl_node_state_vcl. It asks nobody. A node tells each program that has
 * a context there of every change of the flags, within about a second, and of larger changes of the
 * figures. Of any other node it gives what was last heard. */
#define CL_DEVICE_NODE_STATE_VCL 0x56430005

typedef cl_bitfield cl_node_flags_vcl;
/* The session has ended. The device's queues fail, and data that only it held is gone. */
#define CL_NODE_LOST_VCL (1 << 0)
/* With these three the node still runs all that it is given, so that its data can be moved off. */
#define CL_NODE_DRAINED_VCL (1 << 1)    /* by `vcl drain`, until `vcl resume` */
#define CL_NODE_OVERHEATED_VCL (1 << 2) /* from its temperature limit until it has cooled */
#define CL_NODE_STOPPING_VCL (1 << 3)   /* its daemon will exit when its grace time is over */
/* Its load, less this program's own part, is above the node's limit (90% by default). Nodes on one
 * machine get this flag together or not at all. It is advice: where all have it, use them all. */
#define CL_NODE_OVERLOADED_VCL (1 << 4)
/* Another program holds this device's lease, so kernels wait. Transfers still run. */
#define CL_NODE_DEVICE_LEASED_VCL (1 << 5)
/* Another program has run kernels on this device lately, so its time is shared. */
#define CL_NODE_DEVICE_SHARED_VCL (1 << 6)
/* By `vcl drain --wait`: it is drained, refuses new programs, and waits for the others to leave. */
#define CL_NODE_CLOSED_VCL (1 << 7)

typedef struct cl_node_state_vcl {
  cl_node_flags_vcl flags;
  cl_ulong memory_total; /* the node's main memory, in bytes */
  cl_ulong memory_available;
  cl_uint clients;      /* as in cl_node_load_vcl */
  cl_uint users;        /* the different people who run them */
  cl_float cpu_load;    /* as in cl_node_load_vcl */
  cl_float temperature; /* of the hottest sensor, in degrees Celsius; NaN if there is none */
} cl_node_state_vcl;

/* A context property, CL_TRUE or CL_FALSE. VCL moves the work of an ordinary context off a node
 * that asks for that, and under the `survive` setting makes again what a lost node held. A pinned
 * context does neither: its devices stay what they are, and the program follows their flags itself.
 * Giving a context a node callback also pins it. */
#define CL_CONTEXT_PINNED_VCL 0x56430008

/* A name for clGetCommandQueueInfo: char[], the node that runs the queue's commands now. It is that
 * of its device until the work has moved. For the merged device it is the first member's. */
#define CL_QUEUE_NODE_NAME_VCL 0x56430009

/* Has `notify` called after the flags of any device of `context` have changed; one call may stand
 * for several changes. It runs on the platform's callback thread, with no lock held, and must not
 * block. A context has one such callback: a new one replaces it, and NULL removes it. A call that
 * was already under way may still be running when this returns. None comes after the context's
 * destructor callbacks, so those are the place to free `user_data`.
 *
 * Errors: CL_INVALID_CONTEXT, CL_INVALID_VALUE (`user_data` with no `notify`). */
typedef cl_int(CL_API_CALL* clSetNodeCallbackVCL_fn)(cl_context context,
                                                     void(CL_CALLBACK* notify)(cl_context context,
                                                                               void* user_data),
                                                     void* user_data);

/* Reads the node list again (the settings files, and any file that they or VCL_NODES name), and
 * calls each listed node that is new, has never answered or is lost. The devices of those that
 * answer, as far as the device_* and max_devices settings show them, are in clGetDeviceIDs from
 * then on. `num_found`, unless NULL, gets their number.
 *
 * A node that comes back gets new device handles, since a restarted daemon may have other devices.
 * Its old handles are no longer listed, and stay valid and lost. A node that has left the list
 * stays until it is lost. It also calls closed nodes, so that their flags tell when they are open.
 *
 * It blocks for up to the connect_timeout setting, while other threads' calls go on. It is silent
 * about nodes that do not answer, and uses no network if there is none to call, so a thread may
 * call it every second or so.
 *
 * Errors: CL_INVALID_PLATFORM. */
typedef cl_int(CL_API_CALL* clFindNodesVCL_fn)(cl_platform_id platform, cl_uint* num_found);

/* Appends to CL_CONTEXT_DEVICES those of `devices` that `context` lacks: all of them, or on an
 * error none. It blocks while it opens their sessions, and other threads' calls go on. The
 * context's memory objects, samplers and events work on them at once. Programs made earlier do not
 * gain them: create the program again, and build it for the new devices.
 *
 * Errors: CL_INVALID_CONTEXT, CL_INVALID_VALUE (no devices), CL_INVALID_DEVICE,
 * CL_DEVICE_NOT_AVAILABLE (a node does not answer, or refuses). */
typedef cl_int(CL_API_CALL* clAddContextDevicesVCL_fn)(cl_context context, cl_uint num_devices,
                                                       const cl_device_id* devices);

/* Ends the program's session with the node of `device`, as a pinned context should once it has
 * taken its work off a closed node. The node is then lost, though no error is logged: commands that
 * have not ended there fail, and data that only it held is gone. clFindNodesVCL finds it again.
 *
 * Errors: CL_INVALID_CONTEXT, CL_INVALID_DEVICE, CL_INVALID_OPERATION (`context` is not pinned,
 * `device` is the merged device, or another of the program's contexts uses the node). */
typedef cl_int(CL_API_CALL* clLeaveNodeVCL_fn)(cl_context context, cl_device_id device);

/* ---- cl_vcl_sharing: devices that other programs use too ------------------------------------ */

#define cl_vcl_sharing 1

/* While several programs have kernels for a device, each gets its time in proportion to its weight.
 * This sets the weight of this process, on every node and from now on. At first it is the
 * share_weight setting.
 *
 * Errors: CL_INVALID_PLATFORM, CL_INVALID_VALUE (`weight` is not from 1 to 1000). */
typedef cl_int(CL_API_CALL* clSetShareWeightVCL_fn)(cl_platform_id platform, cl_uint weight);

#define CL_WAIT_FOR_EVER_VCL 0xFFFFFFFFU

/* Blocks until this process has `devices` alone: other programs' kernels have ended there, and
 * their next ones wait. It gets all of them or none. Programs get a device's lease in the order in
 * which they asked, and two calls never wait for each other. `timeout_ms` bounds the wait behind
 * other leases, and may be 0. A sub-device stands for its whole device. No context is needed.
 *
 * Leases are counted, like references. All end with the process, however it ends. A node may end
 * one sooner, by the limits of the program's key or its administrator's order; stderr then says so.
 *
 * Errors: CL_INVALID_VALUE (no devices), CL_INVALID_DEVICE, CL_DEVICE_NOT_AVAILABLE (the time ran
 * out, a node is lost, or the key may not lease). */
typedef cl_int(CL_API_CALL* clAcquireLeasesVCL_fn)(cl_uint num_devices, const cl_device_id* devices,
                                                   cl_uint timeout_ms);

/* Undoes one clAcquireLeasesVCL of each of `devices`, and does not wait. Kernels that are still
 * queued lose the lease too, so finish them first.
 *
 * Errors: CL_INVALID_VALUE (no devices), CL_INVALID_DEVICE, CL_INVALID_OPERATION (one was not
 * acquired; then none is released). */
typedef cl_int(CL_API_CALL* clReleaseLeasesVCL_fn)(cl_uint num_devices,
                                                   const cl_device_id* devices);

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

/* ---- cl_vcl_sequence: loops that run on the node -------------------------------------------- */

#define cl_vcl_sequence 1

/* A sequence is a small program for one device: launches, copies and fills, in order, with loops.
 * Enqueueing it sends one message, however many turns it takes. It can be enqueued any number of
 * times, and each run starts afresh. It keeps its kernels' code and its buffers alive.
 *
 * Every function below gives CL_INVALID_SEQUENCE_VCL for a bad sequence. Those that add an
 * instruction give the errors of the like clEnqueue call, and CL_OUT_OF_RESOURCES past the limits.
 * A call that fails adds nothing. */
typedef struct _cl_sequence_vcl* cl_sequence_vcl; /* NOLINT(*-reserved-identifier) */

#define CL_INVALID_SEQUENCE_VCL (-22083)
#define CL_COMMAND_SEQUENCE_VCL 0x56430101 /* the command type of its event */

#define CL_SEQUENCE_MAX_INSTRUCTIONS_VCL 1048576
#define CL_SEQUENCE_MAX_DEPTH_VCL 16   /* of loops within loops */
#define CL_SEQUENCE_MAX_GROUP_VCL 4096 /* sequences that are enqueued together */

typedef cl_uint cl_number_type_vcl;
#define CL_NUMBER_INT_VCL 0
#define CL_NUMBER_UINT_VCL 1
#define CL_NUMBER_LONG_VCL 2
#define CL_NUMBER_ULONG_VCL 3
#define CL_NUMBER_FLOAT_VCL 4
#define CL_NUMBER_DOUBLE_VCL 5

typedef cl_uint cl_comparison_vcl;
#define CL_COMPARE_EQUAL_VCL 0
#define CL_COMPARE_NOT_EQUAL_VCL 1
#define CL_COMPARE_LESS_VCL 2
#define CL_COMPARE_LESS_EQUAL_VCL 3
#define CL_COMPARE_GREATER_VCL 4
#define CL_COMPARE_GREATER_EQUAL_VCL 5

/* In turn t of a loop, counted from 0, an argument is its recorded value plus t times `*amount`.
 * Integers wrap. Floating-point values are worked out in double precision and rounded once. */
typedef struct cl_arg_step_vcl {
  cl_uint arg_index;
  cl_uint loop;            /* 0: the innermost loop around the launch; 1: the next; and so on */
  cl_number_type_vcl type; /* of the argument and of the amount */
  const void* amount;
} cl_arg_step_vcl;

/* The sequence is for the device and the context of `queue`. */
typedef cl_sequence_vcl(CL_API_CALL* clCreateSequenceVCL_fn)(cl_command_queue queue,
                                                             cl_int* errcode_ret);
typedef cl_int(CL_API_CALL* clRetainSequenceVCL_fn)(cl_sequence_vcl sequence);
typedef cl_int(CL_API_CALL* clReleaseSequenceVCL_fn)(cl_sequence_vcl sequence);

/* Adds a launch, with the kernel's arguments and declared accesses as they are now. A step gives
 * CL_INVALID_ARG_INDEX, CL_INVALID_ARG_SIZE (the argument is no value of that type's size) or
 * CL_INVALID_VALUE (no such loop or type). */
typedef cl_int(CL_API_CALL* clSequenceKernelVCL_fn)(cl_sequence_vcl sequence, cl_kernel kernel,
                                                    cl_uint work_dim, const size_t* global_offset,
                                                    const size_t* global_size,
                                                    const size_t* local_size, cl_uint num_steps,
                                                    const cl_arg_step_vcl* steps);

typedef cl_int(CL_API_CALL* clSequenceCopyBufferVCL_fn)(cl_sequence_vcl sequence, cl_mem source,
                                                        cl_mem target, size_t source_offset,
                                                        size_t target_offset, size_t size);

typedef cl_int(CL_API_CALL* clSequenceFillBufferVCL_fn)(cl_sequence_vcl sequence, cl_mem buffer,
                                                        const void* pattern, size_t pattern_size,
                                                        size_t offset, size_t size);

/* What is added until the matching end runs `turns` times, unless an exit is taken. */
typedef cl_int(CL_API_CALL* clSequenceBeginLoopVCL_fn)(cl_sequence_vcl sequence, cl_ulong turns);

/* Unless `count` is NULL, the number of turns that began is stored in it when the loop is over, as
 * a cl_ulong at `offset`, a multiple of 8. Gives CL_INVALID_OPERATION if no loop is open. */
typedef cl_int(CL_API_CALL* clSequenceEndLoopVCL_fn)(cl_sequence_vcl sequence, cl_mem count,
                                                     size_t offset);

/* For the rest of the run, instructions that name `a` get what `b` stood for, and the reverse. No
 * bytes move, and outside the sequence the handles mean what they always did. Both buffers count as
 * read and written whole. Gives CL_INVALID_VALUE unless they have one size and do not overlap. */
typedef cl_int(CL_API_CALL* clSequenceSwapVCL_fn)(cl_sequence_vcl sequence, cl_mem a, cl_mem b);

/* Leaves the innermost loop, or outside any loop the sequence, if the number at `offset` in
 * `buffer` compares so to `*value`. The device is idle while the node looks. */
typedef cl_int(CL_API_CALL* clSequenceExitIfVCL_fn)(cl_sequence_vcl sequence, cl_mem buffer,
                                                    size_t offset, cl_number_type_vcl type,
                                                    cl_comparison_vcl comparison,
                                                    const void* value);

/* Enqueues the instructions that have been added so far, as one command. Gives CL_INVALID_CONTEXT
 * or CL_INVALID_DEVICE for a queue of another, and CL_INVALID_OPERATION if a loop is open or the
 * sequence sends or receives. */
typedef cl_int(CL_API_CALL* clEnqueueSequenceVCL_fn)(cl_command_queue queue,
                                                     cl_sequence_vcl sequence, cl_uint num_events,
                                                     const cl_event* wait_list, cl_event* event);

/* Bytes of a buffer: `slices` of `rows` of `width` bytes, in ascending order and with no overlap.
 * The pitch of a dimension that counts 1 is ignored. */
typedef struct _cl_box_vcl { /* NOLINT(*-reserved-identifier) */
  size_t offset, width, rows, slices, row_pitch, slice_pitch;
} cl_box_vcl;

/* A message to or from the sequence that has index `peer` in clEnqueueSequencesVCL, which may be
 * this one. Those from one sequence to another arrive in order. The two boxes may have any shapes,
 * but the run fails unless they have the same number of bytes.
 *
 * A send reads its box after the instructions before it, and those after it do not wait for the
 * peer unless that is far behind. A receive waits for its message, and writes its box before the
 * instructions after it. The run fails if that message can never come. A message that nobody
 * receives is dropped when the run ends.
 *
 * They give CL_INVALID_VALUE for a box that is NULL, empty or not within the buffer. */
typedef cl_int(CL_API_CALL* clSequenceSendVCL_fn)(cl_sequence_vcl sequence, cl_uint peer,
                                                  cl_mem buffer, const cl_box_vcl* box);
typedef cl_int(CL_API_CALL* clSequenceReceiveVCL_fn)(cl_sequence_vcl sequence, cl_uint peer,
                                                     cl_mem buffer, const cl_box_vcl* box);

/* Enqueues a group of sequences that exchange messages, each as a command of its queue. Every array
 * has `count` entries, and the last three may be NULL. The commands end together, and all fail if
 * one does. A call that fails enqueues nothing.
 *
 * Errors: those of clEnqueueSequenceVCL; CL_INVALID_CONTEXT (the queues are of several);
 * CL_INVALID_DEVICE (two are of one device); CL_INVALID_VALUE (a `peer` is not below `count`, or
 * one sequence may write bytes that another uses); CL_INVALID_OPERATION (on the merged device, or
 * in a context that can move or survive: see CL_CONTEXT_PINNED_VCL). */
typedef cl_int(CL_API_CALL* clEnqueueSequencesVCL_fn)(cl_uint count, const cl_command_queue* queues,
                                                      const cl_sequence_vcl* sequences,
                                                      const cl_uint* num_events_in_wait_lists,
                                                      const cl_event* const* event_wait_lists,
                                                      cl_event* events);

/* ---- cl_vcl_trace: a library's tasks on the timeline ---------------------------------------- */

#define cl_vcl_trace 1

#define CL_PLATFORM_TRACING_VCL 0x56430201 /* cl_bool, for clGetPlatformInfo; it never changes */

/* What the calling thread does from now until its next such call is shown as part of `task`: its
 * own time, and the commands that it enqueues. `task` 0 is none, and then the rest is ignored. A
 * task may be entered many times, from any thread; `after` lists the tasks that it depends on. Does
 * nothing unless the platform is tracing. */
typedef cl_int(CL_API_CALL* clEnterTaskVCL_fn)(cl_ulong task, const char* name, cl_uint num_after,
                                               const cl_ulong* after);

#ifdef __cplusplus
}
#endif

#endif
