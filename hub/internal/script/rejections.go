package script

import (
	"reflect"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
	"modernc.org/quickjs"
)

// rejections is the prelude's object __rejections. A worker has only one engine.
var rejections lib.TJSValue

// trackRejections tells the prelude of rejected promises that have no handler, which
// JavaScript itself cannot observe. Package quickjs does not expose the engine's hook for
// that, so this goes to the translated C library beneath it.
func trackRejections(vm *quickjs.VM) {
	tls := libc.NewTLS()
	context := uintptr(reflect.ValueOf(vm).Elem().FieldByName("cContext").Uint())
	name, _ := libc.CString("__rejections")
	rejections = lib.XJS_GetPropertyStr(tls, context, lib.XJS_GetGlobalObject(tls, context), name)
	hook := onRejection
	lib.XJS_SetHostPromiseRejectionTracker(tls, lib.XJS_GetRuntime(tls, context), *(*uintptr)(unsafe.Pointer(&hook)), 0)
}

// onRejection passes values by setting properties, which needs no C memory for arguments.
func onRejection(tls *libc.TLS, context uintptr, promise, reason lib.TJSValue, handled int32, _ uintptr) {
	const reasonSlot, rejectedSlot, handledSlot = 0, 1, 2
	set := func(slot uint32, value lib.TJSValue) {
		lib.XJS_SetPropertyUint32(tls, context, rejections, slot, lib.XDupValue(tls, context, value))
	}
	if handled != 0 {
		set(handledSlot, promise)
		return
	}
	set(reasonSlot, reason)
	set(rejectedSlot, promise)
}
