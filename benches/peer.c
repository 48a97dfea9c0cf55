/* Cranelift's side of the race as in `peer.py`, for where there is no Python: under qemu.
   Usage: peer compile MODULE IMAGE
          peer run IMAGE ARGV... */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "workloads/wasm/slurp.h"

/* Wasmtime's Python package has no headers, so this declares the part that it uses. */
typedef struct {
  uint64_t store;
  void *item;
} function;
typedef struct {
  size_t size;
  char *data;
} bytes;
void *wasm_config_new(void), *wasm_engine_new_with_config(void *), *wasi_config_new(void);
void wasmtime_config_wasm_exceptions_set(void *, bool);
void wasmtime_config_parallel_compilation_set(void *, bool);
void wasi_config_inherit_stdout(void *), wasi_config_inherit_stderr(void *);
bool wasi_config_set_argv(void *, size_t, char **);
bool wasi_config_preopen_dir(void *, const char *host, const char *guest, bool is_mutable);
void *wasmtime_store_new(void *, void *, void (*)(void *)), *wasmtime_store_context(void *);
void *wasmtime_linker_new(void *);
bool wasmtime_error_exit_status(void *, int *);
/* Each of these gives an error, or null. */
void *wasmtime_module_new(void *, const char *, size_t, void **);
void *wasmtime_module_serialize(void *, bytes *);
void *wasmtime_module_deserialize_file(void *, const char *, void **);
void *wasmtime_context_set_wasi(void *, void *), *wasmtime_linker_define_wasi(void *);
void *wasmtime_linker_module(void *, void *, const char *, size_t, void *);
void *wasmtime_linker_get_default(void *, void *, const char *, size_t, function *);
void *wasmtime_func_call(void *, function *, void *, size_t, void *, size_t, void **trap);

static void exit_on(void *error) {
  int status = 1;
  if (!error) return;
  if (!wasmtime_error_exit_status(error, &status)) fputs("Wasmtime failed\n", stderr);
  exit(status);
}

static int compile(void *engine, const char *source, const char *path) {
  void *module;
  bytes input, image;
  input.data = slurp(source, 1 << 27, &input.size);
  exit_on(wasmtime_module_new(engine, input.data, input.size, &module));
  exit_on(wasmtime_module_serialize(module, &image));
  FILE *file = fopen(path, "wb");
  return !file || fwrite(image.data, image.size, 1, file) != 1 || fclose(file);
}

static int run(void *engine, const char *image, int argc, char **argv) {
  void *linker = wasmtime_linker_new(engine), *wasi = wasi_config_new(), *module, *trap = NULL;
  void *context = wasmtime_store_context(wasmtime_store_new(engine, NULL, NULL));
  wasi_config_set_argv(wasi, argc, argv);
  wasi_config_inherit_stdout(wasi);
  wasi_config_inherit_stderr(wasi);
  wasi_config_preopen_dir(wasi, ".", ".", true);
  wasi_config_preopen_dir(wasi, ".", "/", true);

  function start;
  exit_on(wasmtime_module_deserialize_file(engine, image, &module));
  exit_on(wasmtime_context_set_wasi(context, wasi));
  exit_on(wasmtime_linker_define_wasi(linker));
  exit_on(wasmtime_linker_module(linker, context, "", 0, module));
  exit_on(wasmtime_linker_get_default(linker, context, "", 0, &start));
  exit_on(wasmtime_func_call(context, &start, NULL, 0, NULL, 0, &trap));
  return trap != NULL;
}

int main(int argc, char **argv) {
  void *config = wasm_config_new();
  wasmtime_config_wasm_exceptions_set(config, true);
  wasmtime_config_parallel_compilation_set(config, false);
  void *engine = wasm_engine_new_with_config(config);
  if (!strcmp(argv[1], "compile")) return compile(engine, argv[2], argv[3]);
  return run(engine, argv[2], argc - 3, argv + 3);
}
