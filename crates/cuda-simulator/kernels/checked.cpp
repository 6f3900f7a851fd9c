#define SOURCE OWN_CHECKED
#include "checked_buffers.h"

#include "own.h"

extern "C" const int BARRIERS = __COUNTER__;

#include "faulty.cu"

extern "C" const simulator::Entry *last_kernel() { return simulator::last_entry; }
