// Every kernel, as one module. nvcc compiles it for GPUs, and the tests compile it for the host.
//
// Threads talk only within a block, through barriers and shuffles, so blocks may run in any order.

#include "kernel.cuh"

#include "block.cuh"
#include "random.cuh"
#include "units.cuh"

#include "../activate.cu"
#include "../adamw.cu"
#include "../backpropagate.cu"
#include "../centre.cu"
#include "../column_sums.cu"
#include "../combine.cu"
#include "../cumulant.cu"
#include "../exchange.cu"
#include "../gather.cu"
#include "../log_bases.cu"
#include "../loss.cu"
#include "../mask.cu"
#include "../momentum.cu"
#include "../nade/nade.cu"
#include "../ops/ops.cu"
#include "../posterior/posterior.cu"
#include "../power_iteration.cu"
#include "../scatter.cu"
#include "../sweep/sweep.cu"
#include "../total.cu"
#include "../warp.cu"
#include "../weight_cost.cu"
