/* A stand-in for libfabric, which imposes the rules of providers that need hardware on the real tcp provider.
   A broken rule ends the process. FASTBOX_FABRIC_LIBRARY names it, and these variables shape it:

   STAND_IN_PROVIDER  verbs  Every buffer needs a registration, which fails for read-only memory, as in the provider's
                             cache. Keys are the provider's, and remote addresses are virtual.
                      efa    Interface version 1.18 must be asked for, and FI_MR_LOCAL not be offered, or RDMA and the
                             registration cache would be off. There is no descriptor to wait on.
                      psm3   The descriptor is never signalled, and a message takes several reads of the queue.
                      plain  There is no FI_RMA, and the library's version is 1.9.
   STAND_IN_FAIL      inject or receive: one of them fails, some way into the run. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))real_symbol(#function))
#define DEMAND(condition) ((condition) ? (void)0 : broken(#condition))
/* Gives an object a copy of its table of operations, and keeps the original. */
#define TAKE_OVER(table, original, copy) (original = *(table), copy = original, (table) = &copy)

enum { FAILING_TURN = 40, PROVIDER_ERRNO = 4242, SERIAL_BITS = 16 };
enum { VERBS_MODES = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY };

/* For the program to read. */
long stand_in_remote_accesses;

static struct fi_ops_fabric real_fabric, own_fabric;
static struct fi_ops_domain real_domain, own_domain;
static struct fi_ops_mr real_mr, own_mr;
static struct fi_ops real_queue_fid, own_queue_fid;
static struct fi_ops_cq real_queue, own_queue;
static struct fi_ops_msg real_msg, own_msg;
static struct fi_ops_tagged real_tagged, own_tagged;
static struct fi_ops_rma real_rma, own_rma;
static struct fi_info *real_info;
static char real_name[64];
static struct fi_cq_err_entry failure;

static void broken(const char *rule)
{
    fprintf(stderr, "stand-in libfabric: a rule is broken: %s\n", rule);
    abort();
}

static void *real_symbol(const char *name) { return dlsym(dlopen("libfabric.so.1", RTLD_NOW), name); }
static int is_set(const char *name, const char *value)
{
    return getenv(name) && !strcmp(getenv(name), value);
}
static int is(const char *provider) { return is_set("STAND_IN_PROVIDER", provider); }

static int fails_now(const char *what)
{
    static int turns;
    return is_set("STAND_IN_FAIL", what) && ++turns == FAILING_TURN;
}

static void rename_provider(struct fi_fabric_attr *attributes, const char *name)
{
    free(attributes->prov_name);
    attributes->prov_name = strdup(name);
}

/* Registrations */

struct region {
    struct fid_mr handle, *real;
    const char *start;
    size_t length;
    uint64_t access;
};

static int is_writable(const void *address)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    unsigned long start, end;
    char modes[8];
    int writable = 0;
    while (fscanf(maps, "%lx-%lx %4s%*[^\n]", &start, &end, modes) == 3)
        writable |= start <= (uintptr_t)address && (uintptr_t)address < end && modes[1] == 'w';
    fclose(maps);
    return writable;
}

static int close_region(struct fid *handle)
{
    struct region *region = (struct region *)handle;
    int status = fi_close(&region->real->fid);
    region->length = 0;
    free(region);
    return status;
}

/* A key holds its region's address, so that an origin can turn a virtual address into the offset that tcp wants. */
static int register_region(struct fid *domain, const void *start, size_t length, uint64_t access,
                           uint64_t offset, uint64_t wish, uint64_t flags, struct fid_mr **handle,
                           void *context)
{
    static struct fi_ops operations = {.size = sizeof operations, .close = close_region};
    static uint16_t serial;
    DEMAND(offset == 0 && length > 0);
    if (!is("verbs")) {
        DEMAND(access & (FI_REMOTE_READ | FI_REMOTE_WRITE));
        return real_mr.reg(domain, start, length, access, offset, wish, flags, handle, context);
    }
    if (!is_writable(start))
        return -FI_EFAULT;
    uint64_t key = (uint64_t)(uintptr_t)start << SERIAL_BITS | serial++;
    struct region *region = malloc(sizeof *region);
    *region =
        (struct region){{{FI_CLASS_MR, context, &operations}, region, key}, NULL, start, length, access};
    *handle = &region->handle;
    return real_mr.reg(domain, start, length, access, 0, key, flags, &region->real, context);
}

/* Checks a descriptor, and returns the real one. */
static void *checked(void *descriptor, const void *start, size_t length, uint64_t access)
{
    const struct region *region = descriptor;
    if (!is("verbs"))
        return descriptor;
    DEMAND(region != NULL && (region->access & access));
    DEMAND(region->start <= (const char *)start &&
           (const char *)start + length <= region->start + region->length);
    return fi_mr_desc(region->real);
}

static uint64_t offset_of(uint64_t address, uint64_t key)
{
    return address - (is("verbs") ? key >> SERIAL_BITS : 0);
}

/* Transfers */

static ssize_t receive(struct fid_ep *ep, void *start, size_t length, void *descriptor, fi_addr_t from,
                       void *context)
{
    return real_msg.recv(ep, start, length, checked(descriptor, start, length, FI_RECV), from, context);
}

static ssize_t send_plain(struct fid_ep *ep, const void *start, size_t length, void *descriptor, fi_addr_t to,
                          void *context)
{
    return real_msg.send(ep, start, length, checked(descriptor, start, length, FI_SEND), to, context);
}

static ssize_t inject(struct fid_ep *ep, const void *start, size_t length, fi_addr_t to)
{
    static int has_connected;
    DEMAND(length <= real_info->tx_attr->inject_size);
    if (has_connected && fails_now("inject")) {
        failure = (struct fi_cq_err_entry){.err = FI_EIO, .prov_errno = PROVIDER_ERRNO};
        return 0;
    }
    ssize_t status = real_msg.inject(ep, start, length, to);
    has_connected |= status == 0;
    return status;
}

static ssize_t receive_tagged(struct fid_ep *ep, void *start, size_t length, void *descriptor, fi_addr_t from,
                              uint64_t tag, uint64_t ignored, void *context)
{
    descriptor = checked(descriptor, start, length, FI_RECV);
    return real_tagged.recv(ep, start, length, descriptor, from, tag, ignored, context);
}

static ssize_t send_tagged(struct fid_ep *ep, const void *start, size_t length, void *descriptor,
                           fi_addr_t to, uint64_t tag, void *context)
{
    return real_tagged.send(ep, start, length, checked(descriptor, start, length, FI_SEND), to, tag, context);
}

static ssize_t counted(ssize_t status)
{
    DEMAND(!is("plain"));
    stand_in_remote_accesses += status == 0;
    return status;
}

static ssize_t read_remote(struct fid_ep *ep, void *start, size_t length, void *descriptor, fi_addr_t from,
                           uint64_t address, uint64_t key, void *context)
{
    descriptor = checked(descriptor, start, length, FI_READ);
    return counted(real_rma.read(ep, start, length, descriptor, from, offset_of(address, key), key, context));
}

static ssize_t write_remote(struct fid_ep *ep, const struct fi_msg_rma *given, uint64_t flags)
{
    DEMAND(flags & FI_DELIVERY_COMPLETE);
    DEMAND(given->iov_count == 1 && given->rma_iov_count == 1);
    void *descriptor = checked(*given->desc, given->msg_iov->iov_base, given->msg_iov->iov_len, FI_WRITE);
    struct fi_rma_iov target = *given->rma_iov;
    struct fi_msg_rma message = *given;
    target.addr = offset_of(target.addr, target.key);
    message.desc = &descriptor, message.rma_iov = &target;
    return counted(real_rma.writemsg(ep, &message, flags));
}

/* The completion queue */

static ssize_t read_queue(struct fid_cq *queue, void *entries, size_t room)
{
    static unsigned reads;
    const struct fi_cq_msg_entry *entry = entries;
    if (failure.err)
        return -FI_EAVAIL;
    if (is("psm3") && ++reads % 4 != 0)
        return -FI_EAGAIN;
    ssize_t count = real_queue.read(queue, entries, getenv("STAND_IN_FAIL") ? 1 : room);
    if (count == 1 && (entry->flags & FI_RECV) && fails_now("receive")) {
        failure = (struct fi_cq_err_entry){
            .op_context = entry->op_context, .err = FI_EIO, .prov_errno = PROVIDER_ERRNO};
        return -FI_EAVAIL;
    }
    return count;
}

static ssize_t read_failure(struct fid_cq *queue, struct fi_cq_err_entry *entry, uint64_t flags)
{
    if (!failure.err)
        return real_queue.readerr(queue, entry, flags);
    *entry = failure;
    failure.err = 0;
    return 1;
}

static const char *describe(struct fid_cq *queue, int number, const void *data, char *room, size_t length)
{
    return number == PROVIDER_ERRNO ? "the stand-in's own words"
                                    : real_queue.strerror(queue, number, data, room, length);
}

static int control_queue(struct fid *queue, int command, void *argument)
{
    int silent[2];
    if (!is("psm3") || command != FI_GETWAIT)
        return real_queue_fid.control(queue, command, argument);
    DEMAND(pipe(silent) == 0);
    *(int *)argument = silent[0];
    return 0;
}

/* Opening */

static int open_queue(struct fid_domain *domain, struct fi_cq_attr *attributes, struct fid_cq **queue,
                      void *context)
{
    if (is("efa") && attributes->wait_obj != FI_WAIT_NONE)
        return -FI_ENOSYS;
    DEMAND(real_domain.cq_open(domain, attributes, queue, context) == 0);
    TAKE_OVER((*queue)->ops, real_queue, own_queue);
    TAKE_OVER((*queue)->fid.ops, real_queue_fid, own_queue_fid);
    own_queue.read = read_queue, own_queue.readerr = read_failure, own_queue.strerror = describe;
    own_queue_fid.control = control_queue;
    return 0;
}

static struct fi_ops real_ep_fid, own_ep_fid;

/* The provider settles its tables when the endpoint is enabled. */
static int control_endpoint(struct fid *handle, int command, void *argument)
{
    struct fid_ep *ep = (struct fid_ep *)handle;
    DEMAND(command == FI_ENABLE && real_ep_fid.control(handle, command, argument) == 0);
    TAKE_OVER(ep->msg, real_msg, own_msg);
    TAKE_OVER(ep->tagged, real_tagged, own_tagged);
    TAKE_OVER(ep->rma, real_rma, own_rma);
    own_msg.recv = receive, own_msg.send = send_plain, own_msg.inject = inject;
    own_tagged.recv = receive_tagged, own_tagged.send = send_tagged;
    own_rma.read = read_remote, own_rma.writemsg = write_remote;
    return 0;
}

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep, void *context)
{
    DEMAND(info != NULL && real_domain.endpoint(domain, real_info, ep, context) == 0);
    TAKE_OVER((*ep)->fid.ops, real_ep_fid, own_ep_fid);
    own_ep_fid.control = control_endpoint;
    return 0;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain,
                       void *context)
{
    DEMAND(!is("efa") || !(info->domain_attr->mr_mode & FI_MR_LOCAL));
    real_info = fi_dupinfo(info);
    rename_provider(real_info->fabric_attr, real_name);
    real_info->domain_attr->mr_mode = 0;
    DEMAND(real_fabric.domain(fabric, real_info, domain, context) == 0);
    TAKE_OVER((*domain)->ops, real_domain, own_domain);
    TAKE_OVER((*domain)->mr, real_mr, own_mr);
    own_domain.cq_open = open_queue, own_domain.endpoint = open_endpoint, own_mr.reg = register_region;
    return 0;
}

int fi_fabric(struct fi_fabric_attr *attributes, struct fid_fabric **fabric, void *context)
{
    struct fi_fabric_attr real = *attributes;
    real.prov_name = real_name;
    DEMAND(REAL(fi_fabric)(&real, fabric, context) == 0);
    TAKE_OVER((*fabric)->ops, real_fabric, own_fabric);
    own_fabric.domain = open_domain;
    return 0;
}

uint32_t fi_version(void) { return is("plain") ? FI_VERSION(1, 9) : FI_VERSION(1, 22); }

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
               const struct fi_info *hints, struct fi_info **list)
{
    int offered = hints->domain_attr->mr_mode;
    DEMAND(version == (is("plain") ? FI_VERSION(1, 9) : FI_VERSION(1, 18)));
    if ((is("verbs") && (offered & VERBS_MODES) != VERBS_MODES) || (is("plain") && (hints->caps & FI_RMA)))
        return -FI_ENODATA;
    struct fi_info *wish = fi_dupinfo(hints);
    wish->domain_attr->mr_mode = 0;
    rename_provider(wish->fabric_attr, *real_name ? real_name : "tcp");
    int status = REAL(fi_getinfo)(FI_VERSION(1, 9), node, service, flags, wish, list);
    fi_freeinfo(wish);
    for (struct fi_info *info = status == 0 ? *list : NULL; info; info = info->next) {
        if (info == *list)
            snprintf(real_name, sizeof real_name, "%s", info->fabric_attr->prov_name);
        rename_provider(info->fabric_attr, getenv("STAND_IN_PROVIDER"));
        info->domain_attr->mr_mode = is("verbs") ? VERBS_MODES : is("efa") ? offered & FI_MR_LOCAL : 0;
    }
    return status;
}

struct fi_info *fi_dupinfo(const struct fi_info *info) { return REAL(fi_dupinfo)(info); }
void fi_freeinfo(struct fi_info *info) { REAL(fi_freeinfo)(info); }
const char *fi_strerror(int number) { return REAL(fi_strerror)(number); }
