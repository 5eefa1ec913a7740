#ifndef HAL_REGISTER_H
#define HAL_REGISTER_H

#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define BIT(position) (UINT32_C(1) << (position))

#endif
