/* Usage: opus SECONDS. Encodes and decodes a noisy sweep, as speech and as music, and prints each
   size and the hash of the samples. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "hash.h"
#include "opus.h"

enum { RATE = 48000, FRAME = RATE / 50 };

static void round_trip(int application, int bits_per_second, int seconds) {
  OpusEncoder *encoder = opus_encoder_create(RATE, 1, application, NULL);
  OpusDecoder *decoder = opus_decoder_create(RATE, 1, NULL);
  opus_encoder_ctl(encoder, OPUS_SET_BITRATE(bits_per_second));
  unsigned hash = EMPTY_HASH, total = 0;
  for (int start = 0; start < seconds * RATE; start += FRAME) {
    opus_int16 samples[FRAME];
    unsigned char packet[1500];
    for (int i = 0; i < FRAME; i++) {
      double time = (double)(start + i) / RATE;
      samples[i] = 9000 * sin(time * (900 + 200 * time)) + rand() % 900;
    }
    int size = opus_encode(encoder, samples, FRAME, packet, sizeof packet);
    if (size < 0 || opus_decode(decoder, packet, size, samples, FRAME, 0) != FRAME) exit(2);
    hash = hash_bytes(hash, samples, sizeof samples);
    total += size;
  }
  printf("%u %08x\n", total, hash);
}

int main(int argc, char **argv) {
  round_trip(OPUS_APPLICATION_VOIP, 16000, atoi(argv[1]));
  round_trip(OPUS_APPLICATION_AUDIO, 96000, atoi(argv[1]));
  return 0;
}
