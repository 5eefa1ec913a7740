/* Ciphers often keep their debugging output. It compiles, and prints nothing. */
#ifndef LEAKBENCH_STDIO_H
#define LEAKBENCH_STDIO_H

#include <stdarg.h>
#include <stddef.h>
#include <sys/cdefs.h>

__BEGIN_DECLS

typedef struct leakbench_file FILE;
#define stdout ((FILE *)1)
#define stderr ((FILE *)2)
#define EOF (-1)

int printf(const char *format, ...);
int fprintf(FILE *file, const char *format, ...);
int puts(const char *text);
int putchar(int character);
int fputs(const char *text, FILE *file);
int fputc(int character, FILE *file);
size_t fwrite(const void *data, size_t size, size_t count, FILE *file);
int fflush(FILE *file);

__END_DECLS

#endif
