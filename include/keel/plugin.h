/* keel's pool as the allocator of other libraries. Python's keel.allocators installs these. */
#ifndef KEEL_PLUGIN_H
#define KEEL_PLUGIN_H

#include <keel/memory.h>

KEEL_BEGIN_DECLS

/** keel_alloc() and keel_free() on a GPU, with a cudaStream_t. CuPy's hooks call these. */
KEEL_API keel_status keel_native_alloc(keel_device device, void *native, int64_t bytes, void **out);
KEEL_API keel_status keel_native_free(keel_device device, void *native, void *memory);

/** Finds, in the PyTorch that is loaded, what keel needs to raise its exceptions. */
KEEL_API keel_status keel_torch_bind(void);

/** The hooks of PyTorch's CUDAPluggableAllocator; call keel_torch_bind() first. PyTorch does not
 *  check for NULL, so these fail by throwing its own C++ exceptions. */
KEEL_API void *keel_torch_alloc(size_t bytes, int device, void *native);
KEEL_API void keel_torch_free(void *memory, size_t bytes, int device, void *native);
KEEL_API void keel_torch_record_stream(void *memory, void *native);
KEEL_API void keel_torch_empty_cache(void);

KEEL_END_DECLS
#endif
