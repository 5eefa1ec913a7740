#ifndef LEAKBENCH_STRING_H
#define LEAKBENCH_STRING_H

#include <stddef.h>
#include <sys/cdefs.h>

__BEGIN_DECLS

void *memcpy(void *destination, const void *source, size_t length);
void *memmove(void *destination, const void *source, size_t length);
void *memset(void *destination, int value, size_t length);
/* Stops at the first difference, as other C libraries do, so that a tag compared with it shows as a leak. */
int memcmp(const void *left, const void *right, size_t length);
size_t strlen(const char *text);
int strcmp(const char *left, const char *right);
void explicit_bzero(void *destination, size_t length);

__END_DECLS

#endif
