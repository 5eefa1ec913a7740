/* STM32F303RC */
#include "../stm32/f0_f3.h"

#define TRIGGER_PIN 12
#define USART_ALTERNATE_FUNCTION 7u
#define FLASH_MAX_WAIT_STATES 2
