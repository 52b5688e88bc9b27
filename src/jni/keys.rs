//! The entry points of `ExternalSorter` and `MemoryRun`.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use jni::objects::{JByteArray, JIntArray, JLongArray, JObject};
use jni::sys::{jboolean, jint, jlong};
use jni::{Env, jni_sig, jni_str};

use super::callbacks::{JavaHelper, JavaJudge};
use super::spills::JavaSpill;
use super::streams::{ArrayWriter, Object};
use super::{entry_points, handles, hints, merges, row_keys, sorters, unsigned};
use crate::error::ensure;
use crate::external::{ExternalSorter, Run, SorterOptions};
use crate::memory::{Budget, Page};
use crate::order::{KeyOrder, KeyPattern, KeyView, Ordering, Ties};
use crate::spill::Tier;
use crate::{Error, Result};

/// Merges share the page, so that closing its owner cannot take it from them.
struct MemoryRun(Arc<Page>);

fn with<R>(handle: jlong, call: impl FnOnce(&mut ExternalSorter) -> Result<R>) -> Result<R> {
    sorters::with(handle, |sorter, _| call(sorter))
}

entry_points! {
    fn external_open(env, options: JObject<'local>, spills: JObject<'local>) -> jlong {
        let options = read_options(env, &options)?;
        sorters::open(env, &spills, |store| ExternalSorter::new(options, store))
    }

    fn external_accepts_key(env, handle: jlong, bytes: JByteArray<'local>, start: jint, len: jint) -> jboolean {
        with(handle, |sorter| {
            let mut key = vec![0; unsigned(len)?];
            bytes.get_region(env, start, cast_slice_mut(&mut key))?;
            Ok(sorter.accepts_key(&key))
        })
    }

    fn external_has_order(_, handle: jlong) -> jboolean {
        with(handle, |sorter| Ok(sorter.has_order()))
    }

    fn external_sorted_by_comparator(_, handle: jlong) -> jlong {
        with(handle, |sorter| Ok(sorter.sorted_by_comparator() as jlong))
    }

    fn external_abandon_order(_, handle: jlong) -> () {
        with(handle, |sorter| {
            sorter.abandon_order();
            Ok(())
        })
    }

    fn external_start_reading(_, handle: jlong, marks_groups: jboolean) -> jboolean {
        with(handle, |sorter| sorter.start_reading(marks_groups))
    }

    fn external_read(env, handle: jlong, batch: JObject<'local>) -> jboolean {
        with(handle, |sorter| sorter.read(|drawn| ArrayWriter::prepare(env, &batch, drawn)))
    }

    fn external_add_file(env, handle: jlong, file: JObject<'local>, lengths: JLongArray<'local>) -> () {
        sorters::with(handle, |sorter: &mut ExternalSorter, transfer| {
            let mut copy = vec![0u64; lengths.len(env)?];
            lengths.get_region(env, 0, cast_slice_mut(&mut copy))?;
            let spill = JavaSpill { object: Object::keep(env, &file)?, transfer: transfer.clone() };
            sorter.add_run(Run::in_spill(Box::new(spill), Tier::Disk, copy.into_iter(), 0));
            Ok(())
        })
    }

    fn external_add_page(_, handle: jlong, run: jlong) -> () {
        let page = handles::with(run, |MemoryRun(page): &mut MemoryRun| Ok(page.clone()))?;
        with(handle, |sorter| {
            sorter.add_run(Run::in_page(page));
            Ok(())
        })
    }

    fn external_take_memory(_, handle: jlong) -> jlong {
        with(handle, ExternalSorter::take_memory).map(merges::insert)
    }

    fn external_take_pass(_, handle: jlong, fan_in: jint) -> jlong {
        with(handle, |sorter| Ok(sorter.take_pass(unsigned(fan_in)?).map_or(0, merges::insert)))
    }

    fn external_take_all(_, handle: jlong) -> jlong {
        with(handle, ExternalSorter::take_all).map(merges::insert)
    }

    fn run_open(_, len_bytes: jint) -> jlong {
        // Java has set the memory aside.
        let len = unsigned(len_bytes)?;
        Ok(handles::insert(MemoryRun(Arc::new(Page::allocate_resident(&Budget::new(len), len)?))))
    }

    fn run_write(env, handle: jlong, at: jint, bytes: JByteArray<'local>, offset: jint, len: jint) -> () {
        handles::with(handle, |MemoryRun(page): &mut MemoryRun| {
            let page = Arc::get_mut(page).ok_or_else(|| Error::Misuse("the run is in a merge".into()))?;
            let part = part(page, at, len)?;
            Ok(bytes.get_region(env, offset, cast_slice_mut(&mut page[part]))?)
        })
    }

    fn run_read(env, handle: jlong, at: jint, bytes: JByteArray<'local>, offset: jint, len: jint) -> () {
        handles::with(handle, |MemoryRun(page): &mut MemoryRun| {
            Ok(bytes.set_region(env, offset, cast_slice(&page[part(page, at, len)?]))?)
        })
    }
}

fn part(page: &Page, at: jint, len: jint) -> Result<Range<usize>> {
    let (at, len): (usize, usize) = (unsigned(at)?, unsigned(len)?);
    ensure!(at + len <= page.len(), Misuse, "{len} bytes at {at} in a run of {}", page.len());
    Ok(at..at + len)
}

/// Reads an `ExternalSorter.Options`.
fn read_options(env: &mut Env, options: &JObject) -> Result<SorterOptions> {
    let order = env
        .get_field(options, jni_str!("order"), jni_sig!("Lio/ferberite/bridge/KeyOrder;"))?
        .l()?;
    let judge =
        env.get_field(options, jni_str!("judge"), jni_sig!("Lio/ferberite/bridge/Judge;"))?.l()?;
    let helper = env
        .get_field(options, jni_str!("helper"), jni_sig!("Ljava/util/function/LongConsumer;"))?
        .l()?;
    let pattern = env.get_field(options, jni_str!("pattern"), jni_sig!("[I"))?.l()?;
    let row_key = env.get_field(options, jni_str!("rowKey"), jni_sig!("[I"))?.l()?;
    let hints = env.get_field(options, jni_str!("hints"), jni_sig!("[I"))?.l()?;
    let keeps_ties = env.get_field(options, jni_str!("keepsTies"), jni_sig!("Z"))?.z()?;
    let merge_bytes = env.get_field(options, jni_str!("hostMergeBytes"), jni_sig!("J"))?.j()?;
    let partition_count = env.get_field(options, jni_str!("partitionCount"), jni_sig!("I"))?.i()?;
    let ordering = if judge.is_null() {
        Ordering::Known(read_order(env, &order)?)
    } else {
        let ties = if keeps_ties { Ties::InputOrder } else { Ties::AnyOrder };
        let hints = hints::parse(&read_numbers(env, hints)?.unwrap_or_default())?;
        Ordering::guessed(Box::new(JavaJudge(Object::keep(env, &judge)?)), ties, &hints)
    };
    Ok(SorterOptions {
        partition_count: unsigned(partition_count)?,
        ordering,
        pattern: read_numbers(env, pattern)?.map(|places| KeyPattern::new(&places)),
        row_key: read_numbers(env, row_key)?
            .map(|numbers| row_keys::parse(&numbers))
            .transpose()?,
        host_merge_bytes: Some(unsigned(merge_bytes)?).filter(|&bytes| bytes > 0),
        helper: if helper.is_null() {
            None
        } else {
            Some(Arc::new(JavaHelper(Object::keep(env, &helper)?)))
        },
    })
}

/// Reads an `int[]` that may be null.
fn read_numbers(env: &Env, array: JObject) -> Result<Option<Vec<u32>>> {
    if array.is_null() {
        return Ok(None);
    }
    let array = env.cast_local::<JIntArray>(array)?;
    let mut copy = vec![0; array.len(env)?];
    array.get_region(env, 0, cast_slice_mut(&mut copy))?;
    Ok(Some(copy))
}

/// Reads a `KeyOrder`.
fn read_order(env: &mut Env, order: &JObject) -> Result<KeyOrder> {
    const SIGN_FLIP: &[u8] = &[0x80];
    let mut int = |name| env.get_field(order, name, jni_sig!("I"))?.i();
    let (view, flips) = match int(jni_str!("viewId"))? {
        0 => (KeyView::Bytes { skip: unsigned::<u16>(int(jni_str!("skip"))?)?.into() }, &[][..]),
        1 => (KeyView::AfterVint, &[][..]),
        2 => (KeyView::Float, &[][..]),
        3 => (KeyView::Double, &[][..]),
        4 => (KeyView::Vlong, &[][..]),
        5 => (KeyView::Nothing, &[][..]),
        6 => (KeyView::Bytes { skip: 0 }, SIGN_FLIP),
        other => return Err(Error::Misuse(format!("unknown key view {other}"))),
    };
    let descending = env.get_field(order, jni_str!("descending"), jni_sig!("Z"))?.z()?;
    Ok(KeyOrder::new(view, flips, descending))
}
