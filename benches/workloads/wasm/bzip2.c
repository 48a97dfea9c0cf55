#include <stdlib.h>

#include "bzlib.h"

void bz_internal_error(int code) { abort(); }

static unsigned encode(char *to, unsigned capacity, char *from, unsigned size) {
  return BZ2_bzBuffToBuffCompress(to, &capacity, from, size, 9, 0, 0) == BZ_OK ? capacity : 0;
}

static unsigned decode(char *to, unsigned capacity, char *from, unsigned size) {
  return BZ2_bzBuffToBuffDecompress(to, &capacity, from, size, 0, 0) == BZ_OK ? capacity : 0;
}

#include "round_trip.h"
