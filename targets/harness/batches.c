/* The main loop on the host board. It takes a whole batch before it starts, so nothing but the copying of one
 * row lies between two measurements. captures/benches/native/bench.py is the other end.
 *
 * Usage: PROGRAM pinned|unpinned SECONDS_PER_OPERATION */
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "crash.h"
#include "hal.h"
#include "operation.h"

typedef struct {
    uint32_t decrypt, rows, ad_bytes, data_bytes, mask_bytes;
} batch_request; /* then, row by row: key, nonce, AD, data, masks */

typedef struct {
    int32_t result;
    uint32_t output_bytes, cycles, mask_bytes;
} row_outcome; /* the answer is a status word and, if that is 0, all outcomes and then all outputs */

static const int input_buffers[] = {HARNESS_KEY, HARNESS_NONCE, HARNESS_AD, HARNESS_DATA, HARNESS_MASKS};
#define INPUT_BUFFERS (sizeof input_buffers / sizeof *input_buffers)

static void stay_on_this_core(void)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

static harness_status run_rows(uint32_t rows, const uint8_t *inputs, row_outcome *outcomes, uint8_t *outputs)
{
    const harness_buffer *output = &harness.buffers[HARNESS_OUTPUT];
    for (uint32_t row = 0; row < rows; row++) {
        crash_progress = 1;
        for (size_t i = 0; i < INPUT_BUFFERS; i++) {
            const harness_buffer *buffer = &harness.buffers[input_buffers[i]];
            memcpy(buffer->start, inputs, buffer->bytes);
            inputs += buffer->bytes;
        }
        harness_reset();
        harness_share();
        harness_execute();
        harness_combine();
        memcpy(outputs + row * output->bytes, output->start, output->bytes);
        outcomes[row] = (row_outcome){
            harness.result,
            harness.output_bytes >> 32 ? UINT32_MAX : (uint32_t)harness.output_bytes,
            harness.cycles,
            (uint32_t)(harness.next_mask - harness.buffers[HARNESS_MASKS].start),
        };
    }
    crash_progress = -1;
    return harness_check_guards();
}

static void serve(const batch_request *request, FILE *requests, FILE *answers)
{
    uint32_t status = harness_set_up(request->decrypt, request->ad_bytes, request->data_bytes, request->mask_bytes);
    size_t row_bytes = (size_t)request->ad_bytes + request->data_bytes + request->mask_bytes +
                       harness.buffers[HARNESS_KEY].bytes + harness.buffers[HARNESS_NONCE].bytes;
    size_t input_bytes = request->rows * row_bytes;
    size_t answer_bytes = request->rows * (sizeof(row_outcome) + harness.buffers[HARNESS_OUTPUT].bytes);
    uint8_t *inputs = malloc(input_bytes + 1);
    row_outcome *outcomes = malloc(answer_bytes + 1);
    if (status == HARNESS_OK) {
        if (!inputs || !outcomes || fread(inputs, 1, input_bytes, requests) != input_bytes)
            exit(EXIT_FAILURE);
        memset(outcomes, 0xFF, answer_bytes); /* so that no page fault falls between measurements */
        status = run_rows(request->rows, inputs, outcomes, (uint8_t *)(outcomes + request->rows));
    }
    fwrite(&status, sizeof status, 1, answers);
    if (status == HARNESS_OK)
        fwrite(outcomes, 1, answer_bytes, answers);
    if (fflush(answers) || status != HARNESS_OK)
        exit(EXIT_FAILURE);
    free(inputs);
    free(outcomes);
}

int main(int count, char **arguments)
{
    if (count != 3)
        return EXIT_FAILURE;
    /* A cipher's own printing must not end up among the answers. */
    FILE *requests = fdopen(dup(STDIN_FILENO), "rb"), *answers = fdopen(dup(STDOUT_FILENO), "wb");
    if (!requests || !answers || !freopen("/dev/null", "r", stdin) || !freopen("/dev/null", "w", stdout))
        return EXIT_FAILURE;
    if (!strcmp(arguments[1], "pinned"))
        stay_on_this_core();
    crash_progress = -1;
    crash_watch(atoi(arguments[2]));

    const hal_features features = hal_init();
    fwrite(harness_identity, 1, HARNESS_IDENTITY_BYTES, answers);
    fputc(features.counter, answers);
    fflush(answers);
    for (batch_request request; fread(&request, sizeof request, 1, requests) == 1;)
        serve(&request, requests, answers);
    return EXIT_SUCCESS;
}
