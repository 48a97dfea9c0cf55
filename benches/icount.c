/* A qemu-user plugin that ends standard error with "instructions N": how many instructions the
   guest executed, on all its threads. Build it with -DPLUGIN_API=<the version qemu expects>. */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

/* Distributions do not install qemu-plugin.h, so this declares the part that it uses. */
typedef uint64_t plugin_id;
struct qemu_plugin_tb;
enum callback_flags { NO_REGISTERS };
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *);
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *, void (*)(unsigned, void *),
                                          enum callback_flags, void *);
void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id, void (*)(plugin_id, struct qemu_plugin_tb *));
void qemu_plugin_register_atexit_cb(plugin_id, void (*)(plugin_id, void *), void *);

int qemu_plugin_version = PLUGIN_API;

static _Atomic uint64_t executed;

static void count_block(unsigned cpu, void *length) {
  atomic_fetch_add_explicit(&executed, (uintptr_t)length, memory_order_relaxed);
}

static void instrument_block(plugin_id id, struct qemu_plugin_tb *block) {
  void *length = (void *)qemu_plugin_tb_n_insns(block);
  qemu_plugin_register_vcpu_tb_exec_cb(block, count_block, NO_REGISTERS, length);
}

static void report(plugin_id id, void *unused) {
  fprintf(stderr, "instructions %" PRIu64 "\n", atomic_load(&executed));
}

int qemu_plugin_install(plugin_id id, const void *info, int argc, char **argv) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, instrument_block);
  qemu_plugin_register_atexit_cb(id, report, NULL);
  return 0;
}
