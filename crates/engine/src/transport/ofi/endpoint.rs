//! One reliable-datagram endpoint, with its address table and completion queue.
//!
//! These objects stay open until the process ends, since a session may start at any time. libfabric's
//! inline functions are calls through their tables of operations, which is what the `unsafe` blocks repeat.

use std::ffi::{c_char, c_int};
use std::mem::{MaybeUninit, zeroed};
use std::os::fd::RawFd;
use std::ptr::null_mut;

use super::abi::*;
use super::library::{Libfabric, Offers, text, uses_sockets};
use crate::sys::Address;
use crate::transport::RemoteKey;
use crate::{Result, ensure};

/// Several times the longest address of any provider.
const LONGEST_NAME: usize = 1024;

/// A peer's entry in the address table.
#[derive(Clone, Copy)]
pub struct Route(u64);

/// Memory that the provider may use for as long as this lives.
pub struct Registered {
    pub start: Address,
    pub len: usize,
    region: *mut fid_mr,
    descriptor: Opaque,
}

impl Registered {
    fn without_region(start: Address, len: usize) -> Self {
        Self { start, len, region: null_mut(), descriptor: null_mut() }
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        if !self.region.is_null() {
            // SAFETY: the region is open, and its operations have completed.
            unsafe { ((*(*self.region).fid.ops).close)(self.region.cast()) };
        }
    }
}

#[derive(Clone, Copy)]
pub enum Action {
    Send {
        to: Route,
        len: usize,
    },
    Receive,
    SendTagged {
        to: Route,
        tag: u64,
    },
    ReceiveTagged {
        tag: u64,
    },
    /// Completes once the bytes are in the target's memory.
    Write {
        to: Route,
        at: RemoteKey,
        len: usize,
    },
    Read {
        from: Route,
        at: RemoteKey,
        len: usize,
    },
}

/// How an operation ended: with the bytes received, or libfabric's reason.
pub struct Completion {
    /// Null for a failed injection.
    pub context: *mut fi_context2,
    pub outcome: Result<usize, Failure>,
}

pub struct Failure {
    pub cause: String,
    pub is_truncation: bool,
}

pub struct Endpoint {
    library: Libfabric,
    fabric: *mut fid_fabric,
    domain: *mut fid_domain,
    table: *mut fid_av,
    queue: *mut fid_cq,
    endpoint: *mut fid_ep,
    registration: c_int,
    last_key: u64,
    pub provider: String,
    /// The interface, for messages.
    pub interface: String,
    pub address_format: u32,
    pub has_rma: bool,
    pub uses_sockets: bool,
    pub longest_injection: usize,
    pub longest_message: usize,
    /// Becomes readable when the provider has work, if it is known to.
    pub descriptor: Option<RawFd>,
}

impl Endpoint {
    /// Opens the interface at `position` among the offers.
    pub fn open(offers: &Offers, position: usize, peers: usize) -> Result<Self> {
        let (library, info, provider) =
            (offers.library, offers.keep(position)?, offers.provider().to_owned());
        let uses_sockets = uses_sockets(&provider);
        let (mut fabric, mut domain, mut table) = (null_mut(), null_mut(), null_mut());
        let (mut queue, mut endpoint, mut descriptor) = (null_mut::<fid_cq>(), null_mut(), -1);
        // SAFETY: `info` has all its parts, and each object is used only once it has been opened. Zero is each
        // attribute's default, and the wait object of `FI_WAIT_FD` is an `int`.
        unsafe {
            library.check("fi_fabric", (library.fabric)((*info).fabric_attr, &mut fabric, null_mut()))?;
            library.check("fi_domain", ((*(*fabric).ops).domain)(fabric, info, &mut domain, null_mut()))?;
            let (domain_ops, domain_attr) = (&*(*domain).ops, &*(*info).domain_attr);
            let mut shape = fi_av_attr { r#type: domain_attr.av_type, count: peers, ..zeroed() };
            library.check("fi_av_open", (domain_ops.av_open)(domain, &mut shape, &mut table, null_mut()))?;
            let mut open_queue = |wait_obj| {
                let mut shape = fi_cq_attr { format: FI_CQ_FORMAT_MSG, wait_obj, ..zeroed() };
                (domain_ops.cq_open)(domain, &mut shape, &mut queue, null_mut())
            };
            // Some providers have no descriptor to sleep on, and some, such as psm3, give one that stays silent.
            let has_descriptor = if uses_sockets && open_queue(FI_WAIT_FD) == 0 {
                ((*(*queue).fid.ops).control)(queue.cast(), FI_GETWAIT, (&raw mut descriptor).cast()) == 0
            } else {
                library.check("fi_cq_open", open_queue(FI_WAIT_NONE))?;
                false
            };
            library.check("fi_endpoint", (domain_ops.endpoint)(domain, info, &mut endpoint, null_mut()))?;
            let ops = &*(*endpoint).fid.ops;
            library.check("fi_ep_bind", (ops.bind)(endpoint.cast(), table.cast(), 0))?;
            library.check("fi_ep_bind", (ops.bind)(endpoint.cast(), queue.cast(), FI_SEND | FI_RECV))?;
            library.check("fi_enable", (ops.control)(endpoint.cast(), FI_ENABLE, null_mut()))?;
            Ok(Self {
                library,
                fabric,
                domain,
                table,
                queue,
                endpoint,
                registration: domain_attr.mr_mode,
                // Where keys are wide and ours to choose, no stranger can guess one.
                last_key: if domain_attr.mr_key_size >= 8 { crate::sys::random::word() >> 2 } else { 0 },
                provider,
                interface: offers.interfaces()[position].to_string(),
                address_format: (*info).addr_format,
                has_rma: offers.has_rma,
                uses_sockets,
                longest_injection: (*(*info).tx_attr).inject_size,
                longest_message: (*(*info).ep_attr).max_msg_size,
                descriptor: has_descriptor.then_some(descriptor),
            })
        }
    }

    /// What a peer passes to [`Self::route_to`].
    pub fn name(&self) -> Result<Vec<u8>> {
        let (mut name, mut len) = (vec![0; LONGEST_NAME], LONGEST_NAME);
        // SAFETY: `name` has room for `len` bytes.
        let status =
            unsafe { ((*(*self.endpoint).cm).getname)(self.endpoint.cast(), name.as_mut_ptr(), &mut len) };
        self.library.check("fi_getname", status)?;
        name.truncate(len);
        Ok(name)
    }

    pub fn route_to(&mut self, name: &[u8]) -> Result<Route> {
        let (mut name, mut route) = (name.to_vec(), 0);
        name.resize(LONGEST_NAME, 0);
        // SAFETY: `name` is longer than any address that the provider may read.
        let inserted =
            unsafe { ((*(*self.table).ops).insert)(self.table, name.as_ptr(), 1, &mut route, 0, null_mut()) };
        ensure!(inserted == 1, Other, "libfabric's {} provider refuses its address", self.provider);
        Ok(Route(route))
    }

    /// Prepares memory for this side of a transfer. A provider that does not ask for a registration makes its own,
    /// if it needs one, and may cache it.
    pub fn prepare(&mut self, start: Address, len: usize, access: u64) -> Result<Registered> {
        match self.registration & FI_MR_LOCAL {
            0 => Ok(Registered::without_region(start, len)),
            _ => self.register(start, len, access),
        }
    }

    /// Lets peers read and write memory, and returns what they must know of its first byte.
    pub fn expose(&mut self, start: Address, len: usize) -> Result<(Registered, RemoteKey)> {
        let memory = self.register(start, len, FI_REMOTE_READ | FI_REMOTE_WRITE)?;
        let address = if self.registration & FI_MR_VIRT_ADDR != 0 { start.value() as u64 } else { 0 };
        // SAFETY: the region is open.
        let key = unsafe { (*memory.region).key };
        ensure!(key != u64::MAX, Other, "the provider's keys are longer than 64 bits");
        Ok((memory, RemoteKey { address, key }))
    }

    fn register(&mut self, start: Address, len: usize, access: u64) -> Result<Registered> {
        let (mut memory, mut region) = (Registered::without_region(start, len), null_mut());
        self.last_key += 1;
        // SAFETY: registering reads and writes no memory but `region`, which is used only after success.
        let status = unsafe {
            let (register, domain, key) = ((*(*self.domain).mr).reg, self.domain.cast(), self.last_key);
            let mut status =
                register(domain, start.pointer(), len, access, 0, key, 0, &mut region, null_mut());
            if status == 0 {
                memory.region = region;
                if self.registration & FI_MR_ENDPOINT != 0 {
                    let ops = &*(*region).fid.ops;
                    status = match (ops.bind)(region.cast(), self.endpoint.cast(), 0) {
                        0 => (ops.control)(region.cast(), FI_ENABLE, null_mut()),
                        failure => failure,
                    };
                }
                memory.descriptor = (*region).mem_desc;
            }
            status
        };
        ensure!(
            status == 0,
            NoMem,
            "libfabric cannot register {len} bytes ({}); `ulimit -l` may be too low",
            self.library.describe(status)
        );
        Ok(memory)
    }

    /// Starts an operation, or returns false if the provider is busy.
    ///
    /// # Safety
    /// If it starts, `memory` and `context` are the provider's until `context` comes back in a completion.
    pub unsafe fn post(
        &mut self,
        action: Action,
        memory: &Registered,
        context: *mut fi_context2,
    ) -> Result<bool> {
        let (endpoint, context) = (self.endpoint, context.cast());
        let (start, whole, descriptor) = (memory.start.pointer(), memory.len, memory.descriptor);
        // SAFETY: as the caller promises.
        self.started(unsafe {
            let (plain, tagged) = (&*(*endpoint).msg, &*(*endpoint).tagged);
            match action {
                Action::Send { to, len } => (plain.send)(endpoint, start, len, descriptor, to.0, context),
                Action::Receive => (plain.recv)(endpoint, start, whole, descriptor, FI_ADDR_UNSPEC, context),
                Action::SendTagged { to, tag } => {
                    (tagged.send)(endpoint, start, whole, descriptor, to.0, tag, context)
                }
                Action::ReceiveTagged { tag } => {
                    (tagged.recv)(endpoint, start, whole, descriptor, FI_ADDR_UNSPEC, tag, 0, context)
                }
                Action::Read { from, at, len } => ((*(*endpoint).rma).read)(
                    endpoint, start, len, descriptor, from.0, at.address, at.key, context,
                ),
                Action::Write { to, at, len } => {
                    let message = fi_msg_rma {
                        msg_iov: &iovec { iov_base: start, iov_len: len },
                        desc: &descriptor,
                        iov_count: 1,
                        addr: to.0,
                        rma_iov: &fi_rma_iov { addr: at.address, len, key: at.key },
                        rma_iov_count: 1,
                        context,
                        data: 0,
                    };
                    ((*(*endpoint).rma).writemsg)(endpoint, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE)
                }
            }
        })
    }

    /// Sends the first `len` bytes of `memory` with no completion, or returns false if the provider is busy.
    pub fn inject(&mut self, to: Route, memory: &Registered, len: usize) -> Result<bool> {
        assert!(len <= memory.len.min(self.longest_injection));
        // SAFETY: the bytes are within `memory`, and the provider is done with them when the call returns.
        self.started(unsafe {
            ((*(*self.endpoint).msg).inject)(self.endpoint, memory.start.pointer(), len, to.0)
        })
    }

    fn started(&self, status: isize) -> Result<bool> {
        let busy = status == -FI_EAGAIN as isize;
        ensure!(busy || status == 0, Other, "{}", self.library.describe(status as c_int));
        Ok(!busy)
    }

    /// Lets the provider work, and adds some of the operations that have ended to `completions`.
    pub fn collect(&mut self, completions: &mut Vec<Completion>) -> Result {
        let mut entries = [const { MaybeUninit::<fi_cq_msg_entry>::uninit() }; 16];
        // SAFETY: the queue has the format of `entries`, of which a read fills as many as it says.
        unsafe {
            let ops = &*(*self.queue).ops;
            match (ops.read)(self.queue, entries.as_mut_ptr().cast(), entries.len()) as c_int {
                count @ 0.. => completions.extend(entries[..count as usize].iter().map(|entry| {
                    let entry = entry.assume_init_ref();
                    Completion { context: entry.op_context.cast(), outcome: Ok(entry.len) }
                })),
                status if status == -FI_EAGAIN => {}
                status if status == -FI_EAVAIL => {
                    let mut entry: fi_cq_err_entry = zeroed();
                    if (ops.readerr)(self.queue, &mut entry, 0) > 0 {
                        let outcome = Err(self.explain(&entry));
                        completions.push(Completion { context: entry.op_context.cast(), outcome });
                    }
                }
                status => self.library.check("fi_cq_read", status)?,
            }
        }
        Ok(())
    }

    /// The cause of a failure in libfabric's words, and then in the provider's own.
    fn explain(&self, entry: &fi_cq_err_entry) -> Failure {
        let mut room = [0 as c_char; 256];
        // SAFETY: the entry's data lasts until the queue is read again. The result is a C string, perhaps in `room`.
        let detail = unsafe {
            let strerror = (*(*self.queue).ops).strerror;
            text(strerror(self.queue, entry.prov_errno, entry.err_data, room.as_mut_ptr(), room.len() - 1))
        };
        let mut cause = self.library.describe(entry.err);
        if entry.prov_errno != 0 && !detail.is_empty() && detail != cause {
            cause += &format!(" ({detail})");
        }
        Failure { cause, is_truncation: entry.err == FI_ETRUNC }
    }

    /// Whether the provider has no work that [`Self::descriptor`] would not show.
    pub fn may_block(&mut self) -> bool {
        let mut queue = self.queue.cast();
        // SAFETY: one open queue is passed, and it has a wait object.
        let try_wait = || unsafe { ((*(*self.fabric).ops).trywait)(self.fabric, &mut queue, 1) };
        self.descriptor.is_some().then(try_wait) != Some(-FI_EAGAIN)
    }
}
