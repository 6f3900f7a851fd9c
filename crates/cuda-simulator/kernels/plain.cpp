#define SOURCE OWN
#include "plain_buffers.h"

#include "own.h"
