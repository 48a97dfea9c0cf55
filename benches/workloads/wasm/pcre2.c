/* Usage: pcre2 FILE BYTES. Prints how often each of some patterns matches the start of FILE. */
#include "pcre2.h"

#include "slurp.h"

static const char *const PATTERNS[] = {
    "\\b([A-Za-z_]\\w*)\\s*\\((?:[^()]++|\\([^()]*\\))*\\)",
    "(?s)/\\*.*?\\*/",
    "(?i)\\b(?:select|insert|update|delete)\\b.{0,40}\\b(?:from|into|set)\\b",
    "\\b(\\w+)\\s*=\\s*\\1\\b",
    "(?<![\\w.])(?:0x[[:xdigit:]]+|\\d+(?:\\.\\d+)?)",
};

int main(int argc, char **argv) {
  size_t size, where;
  PCRE2_SPTR text = (PCRE2_SPTR)slurp(argv[1], atoi(argv[2]), &size);
  pcre2_match_data *match = pcre2_match_data_create(4, NULL);
  for (size_t i = 0; i < sizeof PATTERNS / sizeof *PATTERNS; i++) {
    int error, count = 0;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)PATTERNS[i], PCRE2_ZERO_TERMINATED, 0, &error, &where, NULL);
    if (!code) return 2;
    for (where = 0; pcre2_match(code, text, size, where, 0, match, NULL) > 0; count++) {
      where = pcre2_get_ovector_pointer(match)[1];
    }
    printf("%d\n", count);
  }
  return 0;
}
