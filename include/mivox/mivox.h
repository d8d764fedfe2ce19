/* mivox: medical image processing on CUDA, OpenCL or the CPU. This header includes the whole API. */
#ifndef MIVOX_H
#define MIVOX_H

#include "arrays.h"
#include "base.h"
#include "context.h"
#include "custom.h"
#include "devices.h"
#include "fdot.h"
#include "image.h"
#include "info.h"
#include "io.h"
#include "meaning.h"
#include "measure.h"
#include "oct.h"
#include "options.h"
#include "phantom.h"
#include "pipeline.h"
#include "registration.h"
#include "streams.h"
#include "surface.h"
#include "team.h"
#include "track.h"
#include "transaction.h"
#include "transform.h"
#include "view.h"

#endif
