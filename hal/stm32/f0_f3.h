/* What the STM32F0 and STM32F3 have in common. */
#define RCC_BASE 0x40021000
#define RCC_CFGR REGISTER(RCC_BASE + 0x04)
#define RCC_GPIO_ENABLE REGISTER(RCC_BASE + 0x14)
#define RCC_GPIO_BIT BIT(17)
#define RCC_USART_ENABLE REGISTER(RCC_BASE + 0x18)
#define RCC_USART_BIT BIT(14)
#define GPIO_BASE 0x48000000
#define USART_BASE 0x40013800
#define USART_HAS_SPLIT_DATA_REGISTERS 1
#define FLASH_ACR REGISTER(0x40022000)
#define FLASH_ACR_OPTIONS BIT(4) /* the prefetch buffer, which hides wait states in straight code */
