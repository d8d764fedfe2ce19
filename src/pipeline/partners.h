/* The files that go with each of many inputs: see core/patterns.h. */
#ifndef MV_PIPELINE_PARTNERS_H
#define MV_PIPELINE_PARTNERS_H

#include "core/context.h"
#include "core/files.h"
#include "core/params.h"
#include "pipeline/inputs.h"

mivox_status mv_fill_pattern(char path[static MV_PATH_SIZE], const char *pattern, mv_subject input);
/* A copy of the options with every pattern filled. Destroy `*filled` also after a failure. */
mivox_status mv_fill_patterns(const mivox_options *options, mv_subject input, mivox_options **filled);
/* Notes as sources the files that the patterns among some values name, without reading them. */
void mv_survey_partners(mivox_context *context, const mv_param *params, const mv_value *values,
                        mv_subject input);

#endif
