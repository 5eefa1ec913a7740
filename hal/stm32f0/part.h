/* STM32F071RB */
#include "../stm32/f0_f3.h"

#define TRIGGER_PIN 12
#define USART_ALTERNATE_FUNCTION 1u
#define FLASH_MAX_WAIT_STATES 1
