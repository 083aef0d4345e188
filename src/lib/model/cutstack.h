/* The outermost frame of a stack that the recorder could not unwind to its end. */
#pragma once

/* In a call chain. No process can map the first page. */
#define CUT_STACK_ADDRESS 0xc07
#define CUT_STACK_FRAME "[stack cut]"
