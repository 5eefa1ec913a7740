/* The NEORV32 that ChipWhisperer bundles. It is an old version, whose registers differ from today's manual. */
#include "hal.h"
#include "register.h"

/* Clock cycles per bit: 230,400 baud at 7.3728 MHz. */
#ifndef LEAKBENCH_BAUD_DIVISOR
#define LEAKBENCH_BAUD_DIVISOR 32
#endif

#define TIMER_LOW REGISTER(0xFFFFFF90)
#define UART_CONTROL REGISTER(0xFFFFFFA0)
#define UART_CONTROL_TRANSMIT_FULL BIT(18)
#define UART_CONTROL_ENABLE BIT(28)
#define UART_CONTROL_BUSY BIT(31)
#define UART_DATA REGISTER(0xFFFFFFA4)
#define UART_DATA_AVAILABLE BIT(31)
#define GPIO_OUTPUT REGISTER(0xFFFFFFC8)
#define GPIO_TRIGGER BIT(1)
#define SYSINFO_DEVICES REGISTER(0xFFFFFFE8)
#define SYSINFO_HAS_TIMER BIT(17)

/* The machine timer counts core cycles. Unlike the cycle register, its absence can be seen without a trap. */
static uint8_t has_timer;
static uint32_t started;

hal_features hal_init(void)
{
    while (UART_CONTROL & UART_CONTROL_BUSY) { /* the bootloader's last words */
    }
    UART_CONTROL = 0;
    UART_CONTROL = UART_CONTROL_ENABLE | (LEAKBENCH_BAUD_DIVISOR / 2 - 1);
    hal_trigger_low();
    has_timer = (SYSINFO_DEVICES & SYSINFO_HAS_TIMER) != 0;
    return (hal_features){has_timer ? HAL_COUNTER_MACHINE_TIMER : HAL_COUNTER_NONE, 1};
}

uint8_t hal_read_byte(void)
{
    uint32_t data;
    do
        data = UART_DATA; /* one read gives the flag and takes the byte */
    while (!(data & UART_DATA_AVAILABLE));
    return (uint8_t)data;
}

void hal_write_byte(uint8_t byte)
{
    while (UART_CONTROL & UART_CONTROL_TRANSMIT_FULL) {
    }
    UART_DATA = byte;
}

void hal_trigger_high(void)
{
    GPIO_OUTPUT = GPIO_TRIGGER;
}

void hal_trigger_low(void)
{
    GPIO_OUTPUT = 0;
}

void hal_counter_start(void)
{
    if (has_timer)
        started = TIMER_LOW;
}

uint32_t hal_counter_stop(void)
{
    return has_timer ? TIMER_LOW - started : HAL_CYCLES_UNKNOWN;
}

int hal_set_wait_states(uint32_t count)
{
    return count ? -1 : 0; /* code runs from RAM */
}
