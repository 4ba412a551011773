/* What all our hooks for Unicorn need. library.py mirrors it. */
#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))

enum { MOST_VIEWS = 32, MOST_GUARDS = 512 };
enum { READING = 16, WRITING, FETCHING };
enum { MAY_READ = 1, MAY_WRITE = 2, MAY_EXECUTE = 4 };

struct translation {
    uint64_t address;
    int permissions;
};

struct view {
    void *owner;
    uint8_t *host; /* none for a gap between memories */
    uint8_t *used; /* of a chip's RAM, a flag for each page that may not be all zeros */
    uint64_t start, size;
};

struct unicorn {
    void *engine;
    int (*start)(void *, uint64_t begin, uint64_t until, uint64_t timeout, size_t count);
    int (*stop)(void *);
    int (*read)(void *, int, void *);
    int (*write)(void *, int, const void *);
    void (*leave_if_stopped)(void *, uint32_t);
};

static inline struct view *memory_at(struct view *views, uint64_t address)
{
    for (struct view *view = views; view->size; view++)
        if (view->host && address - view->start < view->size)
            return view;
    return NULL;
}
