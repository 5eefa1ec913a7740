/* What C++ without exceptions refers to. Static objects are never destroyed. */
#include <stdlib.h>

#include "weak.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

WEAK void *operator_new(size_t bytes) __asm__("_Znwj");
WEAK void operator_delete(void *pointer) __asm__("_ZdlPv");
WEAK void sized_operator_delete(void *pointer, size_t bytes) __asm__("_ZdlPvj");

void *operator_new(size_t bytes) { return malloc(bytes); }
void operator_delete(void *pointer) { free(pointer); }
void sized_operator_delete(void *pointer, size_t bytes) { free(pointer); }

WEAK void *__dso_handle;
WEAK int __cxa_atexit(void (*destructor)(void *), void *object, void *library) { return 0; }
WEAK int __aeabi_atexit(void *object, void (*destructor)(void *), void *library) { return 0; }
WEAK void __cxa_pure_virtual(void) { abort(); }
