/* Filters a scan on the best device:
 *
 *     cc filter.c $(pkg-config --cflags --libs mivox) -o filter
 *     ./filter head.nii.gz smooth.nii.gz "median:radius=1 gaussian:sigma=1mm"
 */
#include <stdio.h>

#include <mivox/mivox.h>

int main(int argc, char **argv) {
    if (argc != 4) {
        (void)fprintf(stderr, "Usage: %s IN OUT STEPS\n", argv[0]);
        return 2;
    }
    mivox_context *context = NULL;
    mivox_pipeline *pipeline = NULL;
    mivox_image *input = NULL, *output = NULL;

    /* Every call gives MIVOX_OK, which is zero, or the kind of its failure. */
    const int failed =
        mivox_context_create(&context) || mivox_pipeline_create(&pipeline) ||
        mivox_pipeline_add(context, pipeline, argv[3]) || mivox_read(context, argv[1], NULL, &input) ||
        mivox_pipeline_run(context, pipeline, input, &output) || mivox_write(context, output, argv[2], NULL);
    if (failed)
        (void)fprintf(stderr, "error: %s\n", mivox_error_message());

    mivox_image_release(output);
    mivox_image_release(input);
    mivox_pipeline_destroy(pipeline);
    mivox_context_destroy(context);
    return failed;
}
