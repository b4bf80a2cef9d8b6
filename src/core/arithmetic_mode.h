/* The host's floating-point mode. A program may flush subnormals or round another way, as -ffast-math makes it do, but
 * between these two calls the thread has the default. They nest, and threads started meanwhile inherit it. */
#pragma once

void begin_default_arithmetic(void);
void end_default_arithmetic(void);
