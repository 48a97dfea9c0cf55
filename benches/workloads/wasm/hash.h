#include <stddef.h>

#define EMPTY_HASH 2166136261u

/* Goes on with an FNV-1a hash. */
static unsigned hash_bytes(unsigned hash, const void *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) hash = (hash ^ ((const unsigned char *)bytes)[i]) * 16777619u;
  return hash;
}
