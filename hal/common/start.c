/* The C run time of every board without a C library. The board's reset code sets the stack and comes here. */
#include <stdint.h>

extern const uint32_t hal_data_image[];
extern uint32_t hal_data_start[], hal_data_end[], hal_bss_start[], hal_bss_end[];
extern void (*const hal_constructors_start[])(void), (*const hal_constructors_end[])(void);

int main(void);

void hal_construct(void)
{
    for (void (*const *constructor)(void) = hal_constructors_start; constructor < hal_constructors_end; constructor++)
        (*constructor)();
}

_Noreturn void hal_start(void)
{
    const uint32_t *source = hal_data_image;
    for (uint32_t *word = hal_data_start; word < hal_data_end; word++)
        *word = *source++;
    for (uint32_t *word = hal_bss_start; word < hal_bss_end; word++)
        *word = 0;
    hal_construct();
    main();
    for (;;) {
    }
}
