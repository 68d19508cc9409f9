// What the printers share.
#ifndef TJ_FRONTEND_PRINT_H
#define TJ_FRONTEND_PRINT_H

#include "frontend/shape/shape.h"

// A name from a model, with '?' for whatever a terminal or a quoted string might act on.
void print_name(Text *text, const char *name);
// As printf's %e or %g, with a point whatever the host's locale.
void print_real(Text *text, double value, int precision, bool with_exponent);
// As tensor<s0x3xf32>, or a shape's type and then its elements.
void print_type(Text *text, const Value *value, const int64_t *symbols);
// The profiles and extensions in `needs`, with commas between.
void print_needs(Text *text, unsigned needs);

#endif
