/* What the kernel knows of this process's TCP connections. */
#ifndef SOCKETS_H
#define SOCKETS_H

#include <arpa/inet.h>
#include <dirent.h>
#include <linux/tcp.h>
#include <stdlib.h>

struct sockets {
    long connections;
    /* Those with data, so not the kernel's own acknowledgements. */
    long packets_sent;
    char own_address[INET_ADDRSTRLEN];
};

static inline struct sockets look_at_sockets(void)
{
    struct sockets found = {0};
    DIR *folder = opendir("/proc/self/fd");
    for (struct dirent *entry; (entry = readdir(folder));) {
        int descriptor = atoi(entry->d_name);
        struct sockaddr_in address;
        struct tcp_info info;
        if (descriptor > 2 &&
            getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0 &&
            getpeername(descriptor, (void *)&address, &(socklen_t){sizeof address}) == 0) {
            found.connections++;
            found.packets_sent += info.tcpi_data_segs_out;
        } else if (getsockname(descriptor, (void *)&address, &(socklen_t){sizeof address}) == 0 &&
                   address.sin_family == AF_INET && descriptor > 2) {
            inet_ntop(AF_INET, &address.sin_addr, found.own_address, sizeof found.own_address);
        }
    }
    closedir(folder);
    return found;
}

#endif
