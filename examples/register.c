/* Registers an operator with a kernel and a CPU function, and uses it in a pipeline:
 *
 *     cc register.c $(pkg-config --cflags --libs mivox) -o register
 *     ./register head.nii.gz sharp.nii.gz
 */
#include <stdio.h>

#include <mivox/mivox.h>

/* One body serves as C and as kernel text. */
#define BODY                                                                                                 \
    {                                                                                                        \
        const float own = mivox_at(window, 0, 0, 0);                                                         \
        const float beside = (mivox_at(window, -1, 0, 0) + mivox_at(window, 1, 0, 0)) / 2;                   \
        return own + window->parameters[0] * (own - beside);                                                 \
    }
#define TEXT(...) #__VA_ARGS__
#define TEXT_OF(macro) TEXT(macro)

static float sharpen_rows(const mivox_window *window, void *user) {
    (void)user;
    BODY
}

int main(int argc, char **argv) {
    if (argc != 3) {
        (void)fprintf(stderr, "Usage: %s IN OUT\n", argv[0]);
        return 2;
    }
    const mivox_operator definition = {
        .struct_size = sizeof definition,
        .name = "sharpen-rows",
        .summary = "Sharpen along x",
        .halo = "1x0x0",
        .parameters = "amount=1",
        .kernel = "DEVICE float filter(const mivox_window *window) " TEXT_OF(BODY),
        .cpu = sharpen_rows,
    };
    mivox_context *context = NULL;
    mivox_pipeline *pipeline = NULL;
    mivox_image *input = NULL, *output = NULL;

    const int failed = mivox_register_operator(&definition) || mivox_context_create(&context) ||
                       mivox_pipeline_create(&pipeline) ||
                       mivox_pipeline_add(context, pipeline, "median:radius=1 sharpen-rows:amount=0.5") ||
                       mivox_read(context, argv[1], NULL, &input) ||
                       mivox_pipeline_run(context, pipeline, input, &output) ||
                       mivox_write(context, output, argv[2], NULL);
    if (failed)
        (void)fprintf(stderr, "error: %s\n", mivox_error_message());

    mivox_image_release(output);
    mivox_image_release(input);
    mivox_pipeline_destroy(pipeline);
    mivox_context_destroy(context);
    return failed;
}
