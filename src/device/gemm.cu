/* keel::device: the functions of <keel/device/gemm.h>, for separable compilation. */
#define KEEL__DEVICE_LIBRARY
#include <keel/device/gemm.h>
