/* STM32F030F4 */
#include "../stm32/f0_f3.h"

#define TRIGGER_PIN 7
#define USART_ALTERNATE_FUNCTION 1u
#define FLASH_MAX_WAIT_STATES 1
