/* Usage: webp SIDE. Draws a square picture, encodes and decodes it with and without loss, and
   prints each size and the hash of the pixels. */
#include <stdio.h>
#include <stdlib.h>

#include "hash.h"
#include "src/webp/decode.h"
#include "src/webp/encode.h"

static void report(const uint8_t *file, size_t size) {
  int width, height;
  uint8_t *pixels = WebPDecodeRGB(file, size, &width, &height);
  if (!pixels) exit(2);
  printf("%zu %08x\n", size, hash_bytes(EMPTY_HASH, pixels, 3 * width * height));
}

int main(int argc, char **argv) {
  int side = atoi(argv[1]);
  uint8_t *picture = malloc(3 * side * side), *next = picture, *file;
  for (int y = 0; y < side; y++) {
    for (int x = 0; x < side; x++) {
      *next++ = (x * x + y * y) / 300;
      *next++ = (x / 24 ^ y / 16) * 20 + rand() % 6;
      *next++ = x * y / side;
    }
  }
  size_t size = WebPEncodeRGB(picture, side, side, 3 * side, 80, &file);
  report(file, size);
  size = WebPEncodeLosslessRGB(picture, side, side, 3 * side, &file);
  report(file, size);
  return 0;
}
