/* AddressSanitizer's interface, if the program has it. Stable Rust cannot make a weak reference. Unlike dlsym,
   one also reaches a sanitizer that is linked statically, and needs no set-up. */
#include <stddef.h>

__attribute__((weak)) void *__asan_region_is_poisoned(void *start, size_t len);
__attribute__((weak)) void __asan_report_error(void *pc, void *frame, void *stack, void *address, int is_write,
                                               size_t len);

void *(*const fastbox_first_poisoned)(void *, size_t) = __asan_region_is_poisoned;

void fastbox_report_poisoned(void *address, int is_write, size_t len)
{
    __asan_report_error(__builtin_return_address(0), __builtin_frame_address(0), &len, address, is_write, len);
}
