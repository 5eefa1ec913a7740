/* The serial line belongs to the protocol, so output is discarded. */
#include <stdio.h>

#include "weak.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

WEAK int printf(const char *format, ...) { return 0; }
WEAK int fprintf(FILE *file, const char *format, ...) { return 0; }
WEAK int puts(const char *text) { return 0; }
WEAK int putchar(int character) { return character; }
WEAK int fputs(const char *text, FILE *file) { return 0; }
WEAK int fputc(int character, FILE *file) { return character; }
WEAK size_t fwrite(const void *data, size_t size, size_t count, FILE *file) { return count; }
WEAK int fflush(FILE *file) { return 0; }
