/* The protocol's bytes, on standard input and output or on a UART. The program ends when its input does. */
#include "linux.h"

#define TCSETS 0x5402
#define B230400 0x1003
#define CS8 0x30
#define CREAD 0x80
#define CLOCAL 0x800
#define VMIN 6

static int input = 0, output = 1;

void serial_open(const char *device)
{
    struct {
        uint32_t input_flags, output_flags, control_flags, local_flags;
        uint8_t discipline, characters[19];
    } raw = {.control_flags = B230400 | CS8 | CREAD | CLOCAL, .characters[VMIN] = 1};
    input = output = program_open(device, OPEN_READ_WRITE | OPEN_NO_TERMINAL);
    if (LINUX_CALL3(LINUX_IOCTL, input, TCSETS, &raw) < 0)
        program_fail("Give --serial a serial port, such as /dev/ttyPS1, and not: ", device);
}

static long transfer(long call, int file, uint8_t *bytes, long length)
{
    long done;
    do
        done = LINUX_CALL3(call, file, bytes, length);
    while (done == LINUX_INTERRUPTED);
    if (done <= 0)
        LINUX_CALL3(LINUX_EXIT_GROUP, done < 0, 0, 0);
    return done;
}

uint8_t hal_read_byte(void)
{
    static uint8_t received[256];
    static long next, count;
    if (next == count) {
        count = transfer(LINUX_READ, input, received, sizeof received);
        next = 0;
    }
    return received[next++];
}

/* A zero ends a frame, so each frame takes one call. */
void hal_write_byte(uint8_t byte)
{
    static uint8_t frame[256];
    static long count;
    frame[count++] = byte;
    if (byte == 0 || count == sizeof frame) {
        for (long sent = 0; sent < count;)
            sent += transfer(LINUX_WRITE, output, frame + sent, count - sent);
        count = 0;
    }
}
