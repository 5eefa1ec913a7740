#ifndef LEAKBENCH_STDLIB_H
#define LEAKBENCH_STDLIB_H

#include <stddef.h>
#include <sys/cdefs.h>

__BEGIN_DECLS

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 0x7FFFFFFF
#define alloca __builtin_alloca

/* The heap is emptied before each operation. */
void *malloc(size_t bytes);
void *calloc(size_t count, size_t size);
void *realloc(void *pointer, size_t bytes);
void free(void *pointer);

/* rand() draws from the host's masks, like randombytes(), and ignores the seed. */
int rand(void);
void srand(unsigned seed);

int abs(int value);
__attribute__((noreturn)) void abort(void);
__attribute__((noreturn)) void exit(int status);

__END_DECLS

#endif
